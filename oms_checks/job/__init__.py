"""The engine's side of the Dagster job. It has a process of its own, and does not import Dagster.

`oms_assets` sends it a request for one project through Dagster Pipes, and it answers with messages
about that project's assets and checks.
"""
