# The profile behind `--profile slurm`. Account, partition, GPUs, memory and time are set in the
# study's `cluster` section.
executor: slurm
jobs: 100
local-cores: 2 # for downloads, scores and tables, on the login node
keep-going: true
latency-wait: 90

# For jobs that fail. Training that reaches the time limit requeues itself, as often as it needs.
retries: 2
slurm-requeue: true

slurm-jobname-prefix: freerun # how a restart finds the jobs of a killed run
slurm-status-command: squeue # sacct misses scancel
slurm-init-seconds-before-status-checks: 10
slurm-pass-command-as-script: true # otherwise a shell expands any $ in the folder's path
