"""Read a source's database, without changing it, and keep what it returns as a pinned file."""
