"""Set a replayed table beside a delivered one: pair their rows, then compare every part."""
