# Snakemake applies this to every run of the Snakefile beside this folder.
nolock: true # pingfield holds its own lock, which a killed run cannot leave behind.
rerun-incomplete: true
scheduler: greedy
show-failed-logs: true
quiet: [host, reason]
rerun-triggers: [mtime, params, code] # An input that guards an edited file is no reason to run.
max-checksum-file-size: 0
force-use-threads: true # Each rule forks a process of its own; see pingfield/pipeline/workers.py.
