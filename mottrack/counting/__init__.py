"""Line crossings, zone visits and positions on the ground."""
