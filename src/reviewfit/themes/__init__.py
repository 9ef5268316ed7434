"""Themes of complaint: how common and how costly each is, overall, by segment and by period."""
