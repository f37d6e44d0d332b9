"""Whether an expected answer has someone other than the pipeline behind it."""
