"""Metrics and their intervals, from labels and scores."""
