"""Recognise a project's declared steps, and recompute what they should have produced.

Steps are free text. One that is not recognised with confidence is left alone, and so is all that
depends on it. `vocabulary`, `units` and `trace` read only the manifest and headers.
"""
