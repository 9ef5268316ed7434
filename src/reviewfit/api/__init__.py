"""The Python interface: `fit` in this process, `run` through Snakemake, and `results`."""
