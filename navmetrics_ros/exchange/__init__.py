"""Runs in CSV and JSON Lines, and other tools' tables."""
