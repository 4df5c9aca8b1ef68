"""`sla --period`: which runs are judged, and how."""

import random
from datetime import datetime, timezone

import pytest

from navmetrics_ros.core.metrics import METRICS
from support.fleet import by_robot
from support.october import BERLIN, HOUR, at, hourly, store_of
from support.runs import make_run, priced_run

RULES = "window: 10 runs\nmin_runs: 4\nrobot: {success_rate: 75%}\n"
OCTOBER = ("--period", "2026-10")


def test_a_month_is_judged_on_all_of_its_runs(cli, db, central, rules):
    outside = hourly("XXXX", day=0) + hourly("XXXX", day=32)
    store_of(db, outside + hourly("X" * 10 + "P" + "A" * 20, day=3))
    args = ("sla", central(), "--rules", rules(RULES))
    status = cli.json(*args, *OCTOBER, code=1)
    (verdict,) = by_robot(status)["r1"]["objectives"]
    assert (verdict["runs"], verdict["value"]) == (30, pytest.approx(2 / 3))
    assert (verdict["state"], verdict["held"], verdict["window"]) == ("breached", False, "2026-10")
    assert status["period"] == {
        "name": "2026-10",
        "since": "2026-10-01T00:00:00+00:00",
        "until": "2026-11-01T00:00:00+00:00",
        "timezone": "UTC",
        "complete": True,
        "service_hours": "all hours",
    }
    rolling = cli.json(*args, "--since", "2026-10-01", "--until", "2026-11-01")
    (note,) = rolling["notes"]
    assert "only the last 10 of the range's 30" in note and "--period" in note
    assert rolling.keys() <= status.keys()
    for ours, theirs in (
        (status["fleet"], rolling["fleet"]),
        (*status["robots"], *rolling["robots"]),
    ):
        assert theirs.keys() <= ours.keys() and theirs["figures"].keys() <= ours["figures"].keys()


def test_a_range_that_fits_its_window_needs_no_note(cli, db, rules):
    args = ("sla", store_of(db, hourly("AAAA")), "--rules", rules(RULES))
    assert "--period" not in cli(*args, "--since", "2026-10-01", "--until", "2026-11-01")


def test_on_target_is_met_with_no_hysteresis_and_no_alert(cli, db, rules):
    store_of(db, hourly("XAAA" + "AAAX"), r1=[(1, 2)])
    text = RULES + "silent_after: 5m\nno_arrival_after: 1h\n"
    status = cli.json("sla", db, "--rules", rules(text), *OCTOBER)
    assert status["state"] == "ok" and status["robots"][0]["alerts"] == []


def test_the_public_cases(cli, public_data, rules):
    cases = public_data / "cases"
    month = ("--rules", cases / "month.yaml", *OCTOBER)
    assert "81.9%" in cli("sla", cases / "october.csv", *month, code=1)
    met = cli("sla", cases / "october_ok.csv", *month)
    assert "95.3%" in met and "breached" not in met


@pytest.mark.parametrize(
    ("period", "hours"),
    [
        ("2026-10", 745),
        ("2026-03", 743),
        ("2026-10-25", 25),
        ("2026-w43", 169),
        ("2026-10-24..2026-10-26", 49),
        ("2026-10-25T01:00..2026-10-25T04:00", 4),
    ],
)
def test_periods_follow_the_sites_clock(cli, tmp_path, rules, period, hours):
    starts_s = [
        *range(int(datetime(2026, 2, 27, tzinfo=BERLIN).timestamp()), 1775200000, HOUR),
        *range(int(at(-2).timestamp()), int(at(34).timestamp()), HOUR),
    ]
    source = tmp_path / "runs.csv"
    source.write_text("robot,started_at,outcome\n" + "".join(f"r1,{s},arrived\n" for s in starts_s))
    path = rules(RULES + "timezone: europe/berlin")
    figures = cli.json("sla", source, "--rules", path, "--period", period)["fleet"]["figures"]
    assert (figures["runs"], figures["unobserved_s"]) == (hours, hours * HOUR)


def test_the_command_lines_zone_outranks_the_rules(cli, db, rules):
    store_of(db, hourly("XXXX", day=0, hour=20) + hourly("AAAA", day=5))
    args = ("sla", db, "--rules", rules(RULES + "timezone: UTC"), *OCTOBER)
    assert cli.json(*args)["fleet"]["figures"]["runs"] == 4
    assert cli.json(*args, "--timezone", "Europe/Berlin", code=1)["fleet"]["figures"]["runs"] == 6


def test_every_source_and_order_gives_the_figures_of_a_summary(cli, db, central, rules, tmp_path):
    draw = random.Random(4)
    runs = [
        priced_run(
            draw.choice(["arrived"] * 5 + ["aborted", "canceled"]),
            robot=draw.choice(["r1", "r2"]),
            started_at=at(draw.uniform(-2, 34)),
            duration_s=draw.uniform(10, 200),
            path_length_m=draw.uniform(10, 20),
            impulse=draw.choice([None, None, 2.5]),
            job=draw.choice([None, f"job{index // 3}"]),
        )
        for index in range(150)
    ]
    store_of(db, runs)
    source, lines = central(), tmp_path / "runs.jsonl"
    cli("export", db, "-o", lines)
    lines.write_text("\n".join(lines.read_text().splitlines()[::-1]) + "\n")
    args = ("--rules", rules("fleet: {spl: 0.1, p95: 500}"), *OCTOBER)
    figures = cli.json("sla", source, *args)["fleet"]["figures"]
    from_file = cli.json("sla", lines, *args)["fleet"]["figures"]
    summary = cli.json("summary", db, "--since", "2026-10-01", "--until", "2026-11-01")
    for name in METRICS.keys() - {"duration_p95_s"}:
        assert figures[name] == pytest.approx(summary[name]) == from_file[name], name
    assert figures["total_cost"] == pytest.approx(from_file["total_cost"])
    known = sorted(r.duration_s for r in runs if r.scored and at(1) <= r.started_at < at(32))
    assert figures["duration_p95_s"] == pytest.approx(known[-(len(known) // 20) - 1])
    # The text fetches fewer terms than the JSON.
    assert f"{figures['spl']:.3f}" in cli("sla", source, *args)


def test_a_percentile_allows_one_run_in_twenty(cli, db, rules):
    store_of(db, hourly("A" * 19) + hourly("A", day=2, duration_s=99.0))
    args = ("sla", db, "--rules", rules("robot: {p95: 60}"), *OCTOBER)
    assert cli.json(*args)["robots"][0]["objectives"][0]["value"] == 30
    store_of(db, hourly("A", day=3, duration_s=80.0))
    assert cli.json(*args, code=1)["robots"][0]["objectives"][0]["value"] == 80


def test_groups_and_filters(cli, db, central, rules):
    north = hourly("AAAA", "n1", tags={"site": "north"})
    south = hourly("AAAA", "s1", tags={"site": "south"})
    south += hourly("AXXA", "s1", day=13, tags={"site": "south"})
    store_of(db, north + south + hourly("X", "s1", day=14, tags={"site": "south"}))
    args = ("sla", central(), "--rules", rules(RULES), *OCTOBER)
    groups = cli.json(*args, "--by", "site", code=1)["groups"]
    assert {name: g["state"] for name, g in groups.items()} == {"north": "ok", "south": "breached"}
    assert [len(group["incidents"]) for group in groups.values()] == [0, 2]
    assert list(by_robot(cli.json(*args, "--where", "site=north"))) == ["n1"]
    assert "the values are north, south" in cli.error(*args, "--where", "site=nroth")
    weeks = cli.json(*args, "--by", "week", "--where", "robot=s1", code=1)["groups"]
    assert [g["fleet"]["figures"]["runs"] for g in weeks.values()] == [4, 0, 5, 0, 0]
    assert [g["fleet"]["figures"]["unobserved_s"] / 86400 for g in weeks.values()] == [
        4,
        7,
        7,
        7,
        6,
    ]
    assert "south  breached" in cli(*args, "--by", "site", code=1)


def test_runs_are_scored_again_under_set(cli, db, rules):
    args = ("sla", store_of(db, hourly("A" * 10)), "--rules", rules("fleet: {on_time: 90%}"))
    assert cli.json(*args, *OCTOBER)["state"] == "ok"
    assert cli.json(*args, *OCTOBER, "--set", "run.deadline_s=20", code=1)["state"] == "breached"


def test_an_empty_period_is_not_met(cli, db, central, rules):
    store_of(db, hourly("AAAA"))
    args = ("sla", central(), "--rules", rules(RULES + "fleet: {spl: 0.5}"), "--period", "2026-08")
    assert (
        cli.json(*args)["state"] == cli.json(*args, "--by", "robot")["state"] == "not_enough_data"
    )
    assert "not enough data" in cli(*args)


def test_an_open_period_says_so(cli, db, rules):
    now = datetime.now(timezone.utc)
    store_of(db, [make_run(started_at=now) for _ in range(4)])
    args = ("sla", db, "--rules", rules(RULES), "--period", f"{now.date()}..{now.year + 2}-01-01")
    assert "met so far" in cli(*args) and cli.json(*args)["period"]["complete"] is False


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (("--period", "2026-13"), "is no period"),
        (("--period", "October"), "write 2026-10"),
        (("--period", "..2026-10-05"), "needs a start"),
        (("--period", "2999-01"), "has not begun"),
        (("--period", "2001-01-01..2026-01-01"), "at most 1,830 days"),
        ((*OCTOBER, "--since", "1d"), "sets both ends"),
        (("-o", "statement.html"), "name one"),
        ((*OCTOBER, "-o", "statement.pdf"), "must end in .html"),
    ],
)
def test_refusals(cli, db, rules, given, said):
    assert said in cli.error("sla", store_of(db, hourly("A")), "--rules", rules(RULES), *given)


def test_undated_runs_are_refused(cli, tmp_path, rules):
    source = tmp_path / "runs.csv"
    source.write_text("outcome\narrived\n")
    assert "no started_at" in cli.error("sla", source, "--rules", rules(RULES), *OCTOBER)
