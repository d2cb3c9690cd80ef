"""The classic chain: cluster the points, associate the clusters, and filter."""
