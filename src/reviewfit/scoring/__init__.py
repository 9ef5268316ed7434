"""Metrics computed from labels and scores, with their intervals and paired tests."""
