"""One reader for each format. Each turns a document into named columns of strings."""
