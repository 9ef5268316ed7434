"""The Snakemake workflow: its plan, stages, output folder and engine."""
