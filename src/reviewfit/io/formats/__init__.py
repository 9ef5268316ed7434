"""One reader for each format. A reader turns a file into named columns of strings."""
