"""Radar: from point clouds to tracks on the ground plane. x is forward, y left and z up."""
