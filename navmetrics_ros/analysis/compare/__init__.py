"""One set of runs against another."""
