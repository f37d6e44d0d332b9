# Runs and events are kept in SQLite files in this folder, or in PostgreSQL if OMS_POSTGRES_URL is set.
storage:
  custom:
    module: oms_assets.storage
    class: Storage
concurrency:
  runs:
    max_concurrent_runs: 2
telemetry:
  enabled: false
