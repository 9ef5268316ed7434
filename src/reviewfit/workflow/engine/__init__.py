"""Running a plan with Snakemake. No other package imports Snakemake."""
