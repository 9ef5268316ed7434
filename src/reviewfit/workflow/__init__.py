"""A study as Snakemake jobs: the nodes, their names and resources, and a stage for each rule."""
