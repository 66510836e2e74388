# Snakemake applies this to every run of the Snakefile beside this folder.
nolock: true # pingfield holds its own lock, which a killed run cannot leave behind.
rerun-incomplete: true
scheduler: greedy
show-failed-logs: true
quiet: [host, reason]
