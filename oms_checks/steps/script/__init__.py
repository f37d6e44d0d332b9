"""Read the pipeline's Python beside the steps that replay could not check. None of it is run."""
