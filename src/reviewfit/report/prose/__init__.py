"""Sentences that describe a study and its results."""
