"""From a file of reviews to a config, for `reviewfit run FILE` and `reviewfit init`."""
