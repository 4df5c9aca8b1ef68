"""Estimates of a few runs, as tables and figures take them."""

from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.store.history import History


def estimate_of(runs):
    return estimates(History(runs))[0]


def estimates_of(**configurations):
    return {(name,): estimate_of(runs) for name, runs in configurations.items()}
