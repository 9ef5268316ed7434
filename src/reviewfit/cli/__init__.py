"""The `reviewfit` command."""
