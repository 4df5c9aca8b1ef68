"""Drives a robot through scenarios, in a process of its own. The evaluator does the measuring."""
