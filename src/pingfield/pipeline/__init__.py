"""What the Snakemake rules wire together: config, recipes, the plan of a run, and its jobs."""
