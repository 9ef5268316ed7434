"""The figures: a file for each family, on one canvas."""
