"""DeepInsight: taxa as an image, read by a convolutional network."""
