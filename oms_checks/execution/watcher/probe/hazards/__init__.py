"""Observers that measure the effect of a call on this data, and warn only if there is one.

Each is loaded at the first call that it observes, so it may import the library that was called.
"""
