"""Runs and heartbeats at known times of October 2026."""

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from navmetrics_ros.store.sqlite import Store
from support.runs import make_run

BERLIN = ZoneInfo("Europe/Berlin")
HOUR, DAY = 3600, 86400
_KINDS = {
    "A": {},
    "X": {"ending": "aborted"},
    "C": {"impulse": 2.0},
    "P": {"ending": "preempted"},
}


def at(day, hour=0.0, zone=timezone.utc):
    """Day 0 is the last of September, and day 32 the first of November."""
    moment = datetime(2026, 10, 1, tzinfo=zone) + timedelta(days=day - 1, hours=hour)
    return moment.astimezone(timezone.utc)


def hourly(letters, robot="r1", *, day=1, hour=0.0, **fields):
    """A run a letter, an hour apart: Arrived, X aborted, Collided, Preempted."""
    return [
        make_run(**_KINDS[letter] | fields, robot=robot, started_at=at(day, hour + index))
        for index, letter in enumerate(letters)
    ]


def store_of(path, runs=(), **uptime):
    """Each robot's uptime is a list of pairs of times, or of days."""

    def seconds(moment):
        return (moment if isinstance(moment, datetime) else at(moment)).timestamp()

    with Store(path, create=True) as store:
        store.save(runs)
        for robot, spans in uptime.items():
            store.add_uptime(robot, [tuple(map(seconds, span)) for span in spans])
    return path
