"""Rendering report.html from the tables, figures and sentences."""
