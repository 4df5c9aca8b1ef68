"""Summaries, comparisons and SLA rules over runs."""
