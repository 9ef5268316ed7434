"""From a config to the nodes of a study. This package imports neither Snakemake nor numpy."""
