# `snakemake --profile slurm` reads this file. docs/cluster.md has the details.

# ---- Your cluster: partition, account, time (minutes) and memory ----
default-resources:
  # slurm_account: my_project
  # slurm_partition: cpu        # unset: the cluster's default. Write a partition named all as "'all'"
  runtime: 240
  mem_mb: 8000

set-resources:
  study: &training
    # slurm_partition: gpu
    gres: "gpu:1"               # delete this line on a cluster without GPUs
    runtime: 720                # a job that runs out of time carries on in its next attempt
    mem_mb: 6000
  pilot: *training
  analysis: *training
  check:
    <<: *training
    runtime: 15
  study_bundle:                 # several studies on one GPU: studies_per_gpu in config.yaml
    <<: *training
    mem_mb: 24000

jobs: 100                       # submitted at a time
retries: 5                      # after a failure, a time limit or scancel

# ---- No need to change what follows ----
executor: slurm
keep-going: true
show-failed-logs: true
latency-wait: 60
local-cores: 2
slurm-requeue: true
# sacct needs an accounting database, and misses cancelled jobs.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 2
