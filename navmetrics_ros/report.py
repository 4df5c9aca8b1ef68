"""The report, under the import path of the first release."""

from navmetrics_ros.present.report.page import Side, write_report

__all__ = ["Side", "write_report"]
