"""Where data lies on the Earth: coordinate reference systems, areas of interest, true sizes."""
