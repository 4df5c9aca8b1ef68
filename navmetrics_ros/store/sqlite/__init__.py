"""The store as one SQLite file."""

from navmetrics_ros.store.sqlite.store import Store

__all__ = ["Store"]
