"""The SLA of a calendar period, judged on all of its runs."""
