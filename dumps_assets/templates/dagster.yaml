telemetry:
  enabled: false

nux:
  enabled: false

# A run of a month and group uses all its workers, so those go one at a time. The daily jobs `takedown` and
# `housekeeping` have no partition, and start beside them.
concurrency:
  runs:
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - key: dagster/partition
        limit: 1

# By default each run would wait up to 5 s in the queue, and a backfill is a run for each month and group.
run_queue:
  dequeue_interval_seconds: 1

# Marks a killed run as failed, so that the queue moves on.
run_monitoring:
  enabled: true
  poll_interval_seconds: 30

# A code server that is slow to start on a busy machine is not given up.
code_servers:
  local_startup_timeout: 300

# At Dagster's default, DEBUG, each run prints hundreds of lines. The UI shows every event all the same.
python_logs:
  python_log_level: INFO

# Jobs write to the run's log, not to their output. Capturing that would cost two processes a step.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
