"""Image boxes, 3D boxes, and the projection from one kind of space into the other."""
