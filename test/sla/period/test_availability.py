"""Availability, utilisation and rescues over a period, and what exclusions do to them."""

import random

import pytest

from navmetrics_ros.core.spans import length_s, merged, overlap, without
from support.fleet import by_robot
from support.october import BERLIN, DAY, HOUR, at, hourly, store_of

AVAILABLE = "min_runs: 1\nrobot: {availability: 99%}\n"
ALWAYS = [(-5, 40)]
NORTH, SOUTH = {"site": "north"}, {"site": "south"}


@pytest.fixture
def october(cli, rules):
    def judge(source, text=AVAILABLE, *args, code=0):
        return cli.json(
            "sla", source, "--rules", rules(text), "--period", "2026-10", *args, code=code
        )

    return judge


def figures(status, robot="r1"):
    return by_robot(status)[robot]["figures"]


def test_a_robot_that_was_dead_for_eleven_days(october, db, central):
    runs = hourly("AAAA") + hourly("AAAA", "r2")
    store_of(db, runs, r1=[(-5, 10), (21, 40)], r2=ALWAYS)
    status = october(central(), code=1)
    assert figures(status)["availability"] == pytest.approx(20 / 31, abs=1e-6)
    assert figures(status)["down_s"] == pytest.approx(11 * DAY, abs=1)
    assert figures(status, "r2")["availability"] == 1
    assert status["fleet"]["figures"]["availability"] == pytest.approx(51 / 62, abs=1e-6)
    (outage,) = status["incidents"]
    assert (outage["robot"], outage["kind"]) == ("r1", "down")
    assert status["notes"] == []


def test_a_silent_robot_is_down_until_it_catches_up(cli, october, db, url):
    cli("sync", store_of(db, hourly("AAAA"), r1=[(-5, 21)]), url, "--once")
    status = october(url, code=1)
    assert figures(status)["availability"] == pytest.approx(20 / 31, abs=1e-6)
    assert status["incidents"][0]["kind"] == "silent" and "catches up" in status["notes"][0]
    cli("sync", store_of(db, r1=[(-5, 40)]), url, "--once")
    assert figures(october(url))["availability"] == 1


def test_a_robot_whose_history_lags_is_not_down(cli, october, db, url, postgres):
    cli("sync", store_of(db, hourly("A"), r1=[(-5, 21)]), url, "--once")
    postgres.sql(url, "UPDATE navmetrics.senders SET alive_s = %s", [at(40).timestamp()])
    found = figures(october(url))
    assert (found["availability"], found["unobserved_s"]) == pytest.approx((1, 11 * DAY), abs=0.1)


def test_a_robot_that_is_dead_all_month_stays_at_its_site(october, db, central):
    runs = hourly("A", "n1", day=-3, tags=NORTH) + hourly("A", "s1", day=-3, tags=SOUTH)
    store_of(db, runs, n1=[(-5, -1)], s1=ALWAYS, later=[(35, 40)])
    source = central()
    status = october(source, AVAILABLE, "--where", "site=north", code=1)
    assert list(by_robot(status)) == ["n1"] and figures(status, "n1")["availability"] == 0
    rescored = ("--where", "site=north", "--set", "run.deadline_s=5")
    assert list(by_robot(october(source, AVAILABLE, *rescored, code=1))) == ["n1"]
    groups = october(source, AVAILABLE, "--by", "site", code=1)["groups"]
    assert {name: g["state"] for name, g in groups.items()} == {"north": "breached", "south": "ok"}
    assert list(by_robot(october(source, AVAILABLE + "retired: [n1]"))) == ["s1"]


def test_time_before_a_history_is_neither_up_nor_down(october, db):
    store_of(db, hourly("AAAA", "old"), r1=[(11, 40)], late=[(30, 40)], bad=[(20, 21), (30, 40)])
    status = october(db, AVAILABLE + "expected: [absent]", code=1)
    assert {name: robot["state"] for name, robot in by_robot(status).items()} == {
        "r1": "ok",
        "late": "not_enough_data",
        "old": "not_enough_data",
        "absent": "not_enough_data",
        "bad": "breached",  # even if it was up whenever it was not observed
    }
    assert (figures(status)["availability"], figures(status)["unobserved_s"]) == (1, 10 * DAY)
    assert figures(status, "old")["availability"] is None
    assert figures(status, "old")["unobserved_s"] == 31 * DAY
    assert by_robot(october(db, "robot: {unobserved_s: 10d}", code=1))["r1"]["state"] == "ok"


def test_a_file_shows_the_days_without_a_run(cli, db, rules, tmp_path):
    runs = [run for day in (*range(1, 10), *range(21, 32)) for run in hourly("A", day=day)]
    cli("export", store_of(db, runs), "-o", tmp_path / "runs.csv")
    text = cli("sla", tmp_path / "runs.csv", "--rules", rules(AVAILABLE), "--period", "2026-10")
    assert "no run from 2026-10-09 00:00 to 2026-10-21 00:00" in text
    assert "Availability unknown" in text


def test_runs_inside_an_outage_cast_doubt_on_it(october, db):
    status = october(store_of(db, hourly("AA", day=15), r1=[(-5, 15), (16, 40)]), code=1)
    assert figures(status)["down_s"] == DAY and "heartbeats were lost" in status["notes"][0]


def test_a_robot_with_no_earlier_run_is_placed_or_counted_as_missing(october, db):
    runs = hourly("A", "n1", tags=NORTH) + hourly("A", "late", day=35, tags=NORTH)
    store_of(db, runs, n1=ALWAYS, late=[(-5, 2), (34, 40)], never=[(-5, 2)])
    status = october(db, AVAILABLE, "--where", "site=north", code=1)
    assert by_robot(status).keys() == {"n1", "late"}
    assert "1 of the source's robots have no run" in status["notes"][0]
    status = october(db, AVAILABLE + "expected: [never]", "--where", "site=north", code=1)
    assert by_robot(status)["never"]["state"] == "breached"


def test_a_filter_on_dates_cuts_the_hours_too(october, db):
    store_of(db, hourly("A", day=6) + hourly("A", day=20), r1=[(-5, 6.5), (7, 40)])
    text = "monthly_fee: 100 $\nfleet: {availability: {min: 99%, credits: 10%}}"
    assert figures(october(db, text, "--where", "day!=2026-10-06"))["up_s"] == 30 * DAY
    week = october(db, text, "--where", "week=2026-W41", code=1)
    assert figures(week)["availability"] == pytest.approx(13 / 14)
    assert week["credit"]["amount"] is None


def test_a_run_counts_for_the_part_that_lies_in_service_hours(october, db):
    store_of(db, hourly("A", day=5, hour=8.99, duration_s=100.0), r1=ALWAYS)
    found = figures(october(db, AVAILABLE + "service_hours: 08:00-09:00"))
    assert found["utilisation"] == pytest.approx(36 / (31 * HOUR))


def test_whom_a_span_excuses_does_not_depend_on_the_period(cli, db, central, rules):
    runs = hourly("A", day=2) + hourly("A", day=30, label="test")
    store_of(db, runs, r1=[(-5, 5), (12, 90)])
    source = central()
    cli(
        "exclude",
        source,
        "--since",
        at(1),
        "--until",
        at(32),
        "--where",
        "label=test",
        "--reason",
        "t",
    )
    for args in (("--period", "2026-W41"), ("--period", "2026-10"), ("--until", "2026-11-01")):
        for more in ((), ("--set", "run.deadline_s=99")):
            cli("sla", source, "--rules", rules(AVAILABLE), *args, *more, code=1)


def test_a_site_is_not_told_of_anothers_spans_and_robots(cli, october, db):
    runs = hourly("A", "both", day=2, tags=NORTH) + hourly("A", "both", day=20, tags=SOUTH)
    store_of(db, runs + hourly("A", "rival", tags=SOUTH), both=ALWAYS, rival=ALWAYS)
    for day, reason, *where in (
        (20, "strike", "site=south"),
        (5, "repair", "robot=both", "robot=rival"),
        (6, "update", "robot!=rival"),
        (7, "storm", "site=north", "site=south"),
    ):
        flags = [f"--where={each}" for each in where]
        cli("exclude", db, "--since", at(day), "--until", at(day + 1), *flags, "--reason", reason)
    found = october(db, AVAILABLE, "--where", "site=north")["exclusions"]
    assert [(e["where"], e["reason"], e["excluded_s"]) for e in found] == [
        ([], "excluded while the robot worked elsewhere", DAY),
        (["robot=both"], "repair", DAY),
        ([], "update", DAY),
        (["site=north"], "storm", DAY),
    ]


def test_a_job_counts_once_had_its_last_run_counted(cli, october, db, central):
    store_of(db, hourly("AAAA") + hourly("AX", day=9, hour=23, job="order"))
    source, text = central(), "min_runs: 1\nfleet: {sla_compliance: 50%}"
    cli("exclude", source, "--since", at(10), "--until", at(11), "--reason", "flood")
    status = october(source, text)
    assert status["fleet"]["figures"]["sla_compliance"] == 1
    assert status["exclusions"][0]["if_counted"] == {"sla_compliance": 0.8}


def test_only_service_hours_count(october, db):
    # Down from Friday evening until 08:00 on Monday, across the clock change.
    spans = [(-5, at(23, 20, BERLIN)), (at(26, 8, BERLIN), 40)]
    runs = hourly("AA", day=5, hour=8, duration_s=90.0) + hourly("A", day=4, duration_s=50.0)
    store_of(db, runs, r1=spans)
    text = AVAILABLE + "timezone: Europe/Berlin\nservice_hours: Mon-Fri 06:00-18:00"
    found = figures(october(db, text))
    assert (found["down_s"], found["up_s"]) == (2 * HOUR, (22 * 12 - 2) * HOUR)
    assert found["utilisation"] == pytest.approx(180 / found["up_s"])
    assert found["runs"] == 3


def test_utilisation_is_the_time_spent_moving(october, db):
    split = {"ideal": 70.0, "stopped": 30.0}
    runs = hourly("AP", duration_s=100.0, time_split_s=split) + hourly("A", "sim", simulated=True)
    status = october(store_of(db, runs, r1=ALWAYS, sim=ALWAYS))
    assert figures(status)["utilisation"] == pytest.approx(140 / (31 * DAY))
    assert figures(status, "sim")["utilisation"] is None


def test_time_and_distance_between_rescues(october, db):
    runs = hourly("AAXACP") + hourly("AAAA", "clean") + hourly("AA", "short")
    text = "min_runs: 1\nrobot: {distance_between_rescues_m: 40 m, time_between_rescues_s: 90s}"
    status = october(store_of(db, runs), text, code=1)
    found = figures(status)
    assert found["rescues"] == 2
    assert (found["time_between_rescues_s"], found["distance_between_rescues_m"]) == (90, 30)
    states = {name: [v["state"] for v in r["objectives"]] for name, r in by_robot(status).items()}
    assert states["r1"] == ["breached", "ok"] and states["clean"] == ["ok", "ok"]
    assert states["short"] == ["not_enough_data"] * 2
    assert figures(status, "clean")["distance_between_rescues_m"] is None


def test_an_exclusion_leaves_numerator_and_denominator(cli, october, db, central):
    runs = hourly("AAAA", "n1", tags=NORTH) + hourly("AAAA", "s1", tags=SOUTH)
    runs += hourly("XXA", "n1", day=10, tags=NORTH) + hourly("X", "s1", day=10, tags=SOUTH)
    runs += hourly("A", "idle", tags=NORTH)
    down = [(-5, 11), (12, 40)]
    store_of(db, runs, n1=down, s1=down, idle=down)
    source, text = central(), AVAILABLE + "fleet: {success_rate: 50%}"
    span = ("--since", "2026-10-10", "--until", "2026-10-13", "--where", "site=north")
    cli("exclude", source, *span, "--reason", "power cut")
    status = october(source, text, code=1)
    for name in ("n1", "idle"):
        assert figures(status, name)["availability"] == 1
        assert figures(status, name)["excluded_s"] == pytest.approx(3 * DAY)
    assert (figures(status, "n1")["runs"], figures(status, "n1")["rescues"]) == (4, 0)
    assert figures(status, "s1")["availability"] == pytest.approx(30 / 31, abs=1e-6)
    (effect,) = status["exclusions"]
    assert (effect["reason"], effect["runs"], effect["rescues"]) == ("power cut", 3, 2)
    assert (effect["excluded_s"], effect["down_s"]) == pytest.approx((6 * DAY, 2 * DAY), abs=1)
    assert october(source, text, "--where", "site=south", code=1)["exclusions"] == []
    cli("exclude", source, *span, "--undo")
    undone = october(source, text, code=1)["fleet"]["figures"]
    assert effect["if_counted"] == pytest.approx({n: undone[n] for n in effect["if_counted"]})
    assert undone["success_rate"] == pytest.approx(10 / 13)


def test_excluding_some_runs_excuses_no_downtime(cli, october, db):
    runs = hourly("AX", day=10, scenario="dock")
    store_of(db, runs, r1=[(-5, 11), (12, 40)])
    span = ("--since", "2026-10-10", "--until", "2026-10-13", "--where", "scenario=dock")
    cli("exclude", db, *span, "--reason", "the dock was moved")
    assert figures(october(db, code=1))["down_s"] == DAY


def test_overlapping_exclusions_take_each_hour_once(cli, october, db):
    store_of(db, hourly("A", day=11), r1=ALWAYS)
    for first, last in ((10, 12), (11, 14)):
        cli("exclude", db, "--since", at(first), "--until", at(last), "--reason", "works")
    status = october(db)
    assert [(e["excluded_s"], e["runs"]) for e in status["exclusions"]] == [
        (2 * DAY, 1),
        (2 * DAY, 0),
    ]
    assert figures(status)["excluded_s"] == 4 * DAY


def test_spans_behave_as_sets():
    draw = random.Random(1)

    def points(spans):
        return {point for start, end in spans for point in range(start, end)}

    for _ in range(300):
        raw = [[(s := draw.randrange(40), s + draw.randrange(8)) for _ in range(4)] for _ in "ab"]
        a, b = map(merged, raw)
        assert points(a) == points(raw[0]) and length_s(a) == len(points(a))
        assert points(overlap(a, b)) == points(a) & points(b)
        assert points(without(a, b)) == points(a) - points(b)
