"""Replay the operations on rasters. No result is held: each is a way to work out any window."""
