"""The snapshot store: files kept by their content."""
