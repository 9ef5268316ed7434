"""Building a study's tables, and writing them in each file format."""
