"""Sentences that describe a study and its results, for the page and for the terminal."""
