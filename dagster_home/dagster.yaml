# Runs and events are kept in SQLite files in this folder, which is Dagster's default.
telemetry:
  enabled: false
