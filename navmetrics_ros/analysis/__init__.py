"""Summaries and comparisons of runs."""
