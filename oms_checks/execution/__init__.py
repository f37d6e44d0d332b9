"""Run a project's pipeline in a throwaway copy.

This is not a sandbox: the pipeline has the caller's permissions. Nothing here runs unless a rerun
was asked for. Comparing outputs belongs to `oms_checks.datasets.compare`.
"""
