"""The views that a project delivers beside its data."""
