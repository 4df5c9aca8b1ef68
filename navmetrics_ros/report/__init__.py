"""One self-contained HTML page about a set of runs."""

from navmetrics_ros.report.page import Side, write_report

__all__ = ["Side", "write_report"]
