"""From a config to the nodes of a study. Imports no numpy, because the Snakefile loads it."""
