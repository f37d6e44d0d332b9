"""Replay the operations on a network of lines, with `scipy.sparse.csgraph`."""
