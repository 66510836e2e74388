# Snakemake applies this to every run of the Snakefile beside this folder.
nolock: true # pingfield holds its own lock, which a killed run cannot leave behind.
rerun-incomplete: true
scheduler: greedy
show-failed-logs: true
quiet: [host, reason]
rerun-triggers: [mtime] # Parameters and code are inputs too; see pingfield/pipeline/plan.py.
max-checksum-file-size: 0
