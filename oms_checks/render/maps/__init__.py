"""Draw a layer and its offending features, at a size that does not grow with the layer."""
