"""Fitting, tuning, calibrating and blending models."""
