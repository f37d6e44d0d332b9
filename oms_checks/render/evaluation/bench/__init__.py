"""A benchmark's records as text and as a page."""
