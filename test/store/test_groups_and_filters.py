"""--by and --where give the same from every kind of source."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

from navmetrics_ros.core.conditions import conditions
from navmetrics_ros.core.groups import Grouping
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import NoSuchRunsError
from navmetrics_ros.store import records
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.sources import load, open_history
from support.first_release import holds
from support.fleet import fill
from support.mixed_runs import mixed_runs
from support.postgres import Postgres
from support.runs import EPOCH, make_run

ODD = "Köln 🤖 o'x %s ? \\u0000"
# Berlin's clocks go back on 25 October 2026, so that day has 25 hours.
FIRST = datetime(2026, 10, 24, 21, 30, tzinfo=timezone.utc)


def fleet():
    """A run an hour. Every third fails; the first 10 are north, 18 south, and 2 have no site."""
    return [
        make_run(
            "aborted" if n % 3 == 0 else "arrived",
            robot=f"r{n % 2}",
            scenario="ab"[n // 15],
            map_id="m1" if n < 6 else None,
            started_at=FIRST + timedelta(hours=n),
            tags={"site": "north" if n < 10 else ODD} if n < 28 else {},
            extra={
                "Floor No": [2, 2.0, "2", 10, "10.0"][n % 5],
                "map": "lab",
                "note": "\0" * (n == 7),
            },
        )
        for n in range(30)
    ]


@pytest.fixture(params=["store", "edited", "postgres", "postgres 1", "csv", "jsonl", "several"])
def sources(request, cli, db, tmp_path):
    runs, kind = fleet(), request.param
    fill(db, runs)
    if kind == "edited":  # their terms no longer count, as in format 1
        with closing(sqlite3.connect(db)) as file, file:
            file.execute("UPDATE runs SET record = record WHERE n % 4 = 0")
    if kind.startswith("postgres"):
        cli("sync", db, url := request.getfixturevalue("url"), "--once")
        if kind == "postgres 1":
            Postgres.sql(url, "ALTER TABLE navmetrics.meta DROP COLUMN tables_format")
        return [url]
    if kind in ("csv", "jsonl"):
        cli("export", db, "-o", path := tmp_path / f"runs.{kind}")
        return [path]
    if kind == "several":  # the later source corrects a site
        older = [replace(run, tags={"site": "north"}) for run in runs[:20]]
        return [fill(tmp_path / "a.db", older), fill(tmp_path / "b.db", runs[10:])]
    return [db]


def counts(cli, sources, *args):
    groups = cli.json("summary", *sources, *args)["groups"]
    return [(name, group["runs"]) for name, group in groups.items()]


def test_groups(cli, sources):
    for by, expected in {
        "site": [(ODD, 18), ("north", 10), ("", 2)],
        "floor_no": [("2", 18), ("10", 12)],
        "map": [("lab", 24), ("m1", 6)],
        "outcome,scenario": [
            *[("aborted, a", 5), ("aborted, b", 5), ("arrived, a", 10), ("arrived, b", 10)]
        ],
        "day": [("2026-10-24", 3), ("2026-10-25", 24), ("2026-10-26", 3)],
    }.items():
        assert counts(cli, sources, "--by", by) == expected
    berlin = ("--timezone", "Europe/Berlin", "--by")
    days = [("2026-10-24", 1), ("2026-10-25", 25), ("2026-10-26", 4)]
    assert counts(cli, sources, *berlin, "day") == days
    assert counts(cli, sources, *berlin, "week") == [("2026-W43", 26), ("2026-W44", 4)]
    one_day = ("--since", "2026-10-25", "--until", "2026-10-26")
    assert counts(cli, sources, *one_day, *berlin, "month") == [("2026-10", 25)]


def test_filters(sources):
    for texts, expected in {
        ("site=north",): range(10),
        (f"site={ODD}", "site="): range(10, 30),
        ("site!=north", "site!=", "robot=r1"): range(11, 28, 2),
        ("Floor No=10", "outcome=aborted"): [3, 9, 18, 24],
        ("robot!=r1", "map=m1"): [0, 2, 4],
        ("day=2026-10-26", "scenario=b"): [27, 28, 29],
    }.items():
        with open_history(sources, RunFilter(conditions=conditions(texts))) as history:
            hours = [(run.started_at - FIRST) / timedelta(hours=1) for run in history.runs()]
            assert hours == list(expected)
            assert sum(history.tally().counts("outcome").values()) == len(expected)
    with open_history(sources, RunFilter(conditions=conditions(["site=north"]))) as history:
        assert len(list(history.matching(conditions(["floor_no=2"])).runs())) == 6
        assert not list(history.matching(conditions([f"site={ODD}"])).runs())
        with pytest.raises(NoSuchRunsError):
            history.matching(conditions(["site=west"]))


def test_what_no_run_has_is_refused_with_what_there_is(cli, sources):
    names = (
        "robot, label, scenario, outcome, map, day, week, month, extra.map, floor_no, note, site"
    )
    for args in (("--by", "robot,sight"), ("--where", "sight=north"), ("--where", "sight!=x")):
        assert f"no run has 'sight'; the names are {names}" in cli.error("summary", *sources, *args)
    refusal = cli.error("summary", *sources, "--where", "floor_no=3")
    assert refusal.endswith("no run has floor_no '3'; the values are 2, 10")
    assert "are r0, r1" in cli.error("summary", *sources, "--where", "robot=r\udcff' OR 1")
    found = cli.json("summary", *sources, "--where", "floor_no=2", "--where", "floor_no=3")
    assert found["runs"] == 18 and "no run has floor_no '3'" in found["warnings"][-1]
    assert cli.json("summary", *sources, "--where", "outcome=collision")["runs"] == 0


def test_a_database_parses_only_the_runs_that_pass(db, central, monkeypatch):
    fill(db, fleet())
    source, seen, parse = central(), [], records.run_from_dict
    monkeypatch.setattr(records, "run_from_dict", lambda d: seen.append(d) or parse(d))
    with open_history([source], RunFilter(conditions=conditions(["site=north"]))) as history:
        assert len(history.tallies(Grouping(("floor_no", "outcome", "map", "week")))) == 8
        assert not seen
        assert len(list(history.runs())) == len(seen) == 10


def test_small_groups_of_many_runs_have_the_intervals_of_a_file(cli, db, central, tmp_path):
    runs = [
        replace(run, robot=f"r{min(n // 180, 1)}", tags={"site": f"s{min(n // 180, 1)}"})
        for n, run in enumerate(mixed_runs(1300))
    ]
    cli("export", fill(db, runs), "-o", lines := tmp_path / "runs.jsonl")
    for args in (("--by", "robot"), ("--by", "site"), ("--where", "site=s0")):
        assert holds(cli.json("summary", central(), *args), cli.json("summary", lines, *args))


def test_a_filter_leaves_a_job_settled_as_a_whole(db, central):
    fill(
        db,
        [
            make_run(job="tea", tags={"floor": floor}, started_at=EPOCH + timedelta(minutes=20 * n))
            for n, floor in enumerate("12")
        ],
    )
    for settings, fee in ((None, 3.49), (Settings().updated({"cost.fee": 7}), 7)):
        (first,) = load([central()], conditions=conditions(["floor=1"]), settings=settings)
        (last,) = load([central()], conditions=conditions(["floor=2"]), settings=settings)
        assert (first.cost.revenue, first.on_time) == (0, None)
        assert (last.cost.revenue, last.on_time) == (fee, False)


def test_an_outcome_is_the_one_under_the_new_settings(db, central):
    fill(db, [make_run(duration_s=seconds) for seconds in (10.0, 30.0, 50.0)])
    strict = Settings().updated({"run.timeout_s": 20})
    late = load([central()], conditions=conditions(["outcome=timeout"]), settings=strict)
    assert Counter(run.outcome.value for run in late) == {"timeout": 2}
