"""Presenting a study's results: tables, figures, sentences, the HTML page and provenance."""
