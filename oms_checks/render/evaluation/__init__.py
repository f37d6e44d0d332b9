"""The records of regression runs and benchmarks, as text and as a page."""
