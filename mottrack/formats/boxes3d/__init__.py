"""3D boxes: KITTI, AB3DMOT and nuScenes."""
