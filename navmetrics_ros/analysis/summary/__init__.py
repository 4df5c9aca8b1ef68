"""The figures of one set of runs."""
