"""The output folder: where its files are, who owns them, and which are out of date."""
