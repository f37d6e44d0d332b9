"""Code that does something else than the script's own docstrings and comments say."""
