"""Decoders of geometry columns, which the readers share."""
