# `pingfield reproduce -- --profile slurm`. Each rule states its own memory and time.
# Add your site's values, as in `--default-resources slurm_account=NAME slurm_partition=NAME`.
executor: slurm
jobs: 100
latency-wait: 60
