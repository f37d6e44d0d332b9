"""Judging with a language model, and calibrating that judge against human labels."""
