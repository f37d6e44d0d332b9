"""Vocabulary and small tools that every other package uses. Nothing here knows of projects."""
