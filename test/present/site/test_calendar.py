"""Which periods the site offers."""

from datetime import datetime, timezone

import pytest

from navmetrics_ros.present.period_words import period_title
from navmetrics_ros.present.site.calendar import Calendar
from navmetrics_ros.present.site.choice import AddressError
from navmetrics_ros.store.history import RunFilter
from support.october import BERLIN, at

NOW_S = at(28, 12).timestamp()


def around(name, first_day=-400, **where):
    calendar = Calendar(RunFilter(**where), NOW_S)
    return calendar.around(calendar.period(name), at(first_day).timestamp())


@pytest.mark.parametrize(
    ("chosen", "newest", "oldest"),
    [
        ("2026-10-28", "2026-10-28", "2026-10-22"),
        ("2026-10-23", "2026-10-28", "2026-10-22"),
        ("2026-10-22", "2026-10-25", "2026-10-19"),
        ("2026-W44", "2026-W44", "2026-W38"),
        ("2026-W01", "2026-W04", "2025-W50"),
        ("2026-02", "2026-05", "2025-11"),
    ],
)
def test_a_history_always_leads_further_both_ways(chosen, newest, oldest):
    names = [period.name for period in around(chosen)]
    assert (len(names), names[0], names[-1]) == (7, newest, oldest)


def test_it_ends_with_the_first_run_and_a_range_has_none():
    assert [period.name for period in around("2026-10", first_day=0)] == ["2026-10", "2026-09"]
    assert len(around("2026-10-01..2026-10-15")) == 1


def test_a_day_follows_the_clock_change():
    hours = [(p.end_s - p.since_s) / 3600 for p in around("2026-10-25", zone=BERLIN)]
    assert hours == [13, 24, 24, 25, 24, 24, 24]


def test_a_period_that_the_sites_dates_cut_is_titled_by_what_is_left():
    dates = {"since": datetime(2026, 9, 20, tzinfo=timezone.utc), "until": at(8)}
    periods = around("2026-10", **dates)
    assert list(map(period_title, periods)) == [
        "2026-10-01 through 2026-10-07",
        "2026-09-20 through 2026-09-30",
    ]
    assert not any(period.is_month for period in periods)  # so no statement bills a month's fee
    with pytest.raises(AddressError, match="outside"):
        around("2026-08", **dates)
