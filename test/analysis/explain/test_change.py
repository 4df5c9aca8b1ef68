"""What changed between two periods, where the truth was planted."""

import math
from dataclasses import replace

import pytest

from navmetrics_ros.analysis.explain.periods import two_periods
from navmetrics_ros.analysis.run_table import RunTable
from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.scoring import score
from support.two_sites import CORRIDOR, THAT_FLOOR, THE_DAY, two_sites

RELEASE = {"label": "v2"}


def changes(runs):
    return two_periods(RunTable.of(runs), None).changes


def named(change):
    return [(cause.group, cause.new, cause.day) for cause in change.causes]


def day(run):
    return f"{run.started_at:%Y-%m-%d}"


def slower(run, seconds):
    return score(replace(run, duration_s=run.duration_s + seconds))


@pytest.mark.parametrize(
    ("seed", "fleet"),
    list(enumerate([{}, {"routes": True}, {"map_id": None}, {"runs_a_day": 1, "held_back": 1}])),
)
def test_the_floor_is_named_and_the_release_is_cleared(seed, fleet):
    (time,) = changes(two_sites(seed, **fleet))
    assert named(time) == [(THAT_FLOOR, {}, THE_DAY)]
    (cause,), (release,) = time.causes, time.newcomers
    assert cause.effect == pytest.approx(15, abs=2)
    assert cause.origins.time_split_s["detour"] == pytest.approx(15)
    (place,) = cause.origins.places
    assert math.dist(place.position, CORRIDOR) < 0.1
    assert (place.kind, place.difference, cause.rivals) == ("detour", pytest.approx(15), [])
    assert (release.new, release.day, release.cleared) == (RELEASE, THE_DAY, True)


def test_with_no_tags_the_map_is_named():
    assert named(*changes(two_sites(tags={}))) == [({"map": "south2"}, {}, THE_DAY)]


def test_a_new_map_on_that_day_does_not_hide_the_change():
    runs = [
        replace(run, map_id="redrawn") if run.map_id == "south2" and day(run) >= THE_DAY else run
        for run in two_sites()
    ]
    (cause,) = changes(runs)[0].causes
    assert cause.effect == pytest.approx(15, abs=2)
    accounts = [(found.group, found.new) for found in (cause, *cause.rivals)]
    assert (THAT_FLOOR, {}) in accounts and ({}, {"map": "redrawn"}) in accounts


@pytest.mark.parametrize("seed", range(5))
def test_where_nothing_changed_nothing_is_named(seed):
    assert changes(two_sites(seed, closure_s=0.0)) == []


def test_a_release_that_is_slower_is_named_alone_or_beside_the_floor():
    (time,) = changes(two_sites(closure_s=0.0, release_s=3.0, routes=True))
    assert (named(time), time.newcomers) == ([({}, RELEASE, THE_DAY)], [])
    (time,) = changes(two_sites(release_s=3.0, routes=True))
    assert named(time) == [(THAT_FLOOR, {}, THE_DAY), ({}, RELEASE, THE_DAY)]
    assert [cause.effect for cause in time.causes] == pytest.approx([15, 3], abs=0.5)


def test_a_release_that_harms_one_floor_is_told_from_that_floor():
    runs = [
        slower(run, 10.0) if (run.label, run.map_id) == ("v2", "north1") else run
        for run in two_sites(closure_s=0.0, routes=True)
    ]
    assert named(*changes(runs)) == [({"site": "north", "floor": "1"}, RELEASE, THE_DAY)]


def test_with_no_robot_held_back_it_says_what_it_cannot_tell():
    (cause,) = changes(two_sites(held_back=0))[0].causes
    assert [(rival.group, rival.new) for rival in cause.rivals] == [(THAT_FLOOR, RELEASE)]
    (cause,) = changes(two_sites(held_back=0, closure_s=0.0, release_s=3.0))[0].causes
    assert (cause.new, [(r.group, r.new) for r in cause.rivals]) == (RELEASE, [({}, {})])


def test_one_robot_that_wears_out_is_named_with_its_own_day():
    runs = [
        slower(run, 20.0) if run.robot == "amr07" and day(run) >= "2026-11-06" else run
        for run in two_sites(closure_s=0.0, routes=True)
    ]
    assert named(*changes(runs)) == [({"robot": "amr07"}, {}, "2026-11-06")]


def test_one_wild_run_is_no_change():
    *runs, last = two_sites(closure_s=0.0)
    assert changes([*runs, slower(last, 500.0)]) == []


def test_a_closure_that_ends_runs_shows_in_success():
    runs = [
        score(replace(run, ending=Outcome.ABORTED))
        if run.map_id == "south2" and day(run) >= THE_DAY and run.id.endswith("0")
        else run
        for run in two_sites(closure_s=0.0)
    ]
    time, success = changes(runs)
    assert (time.causes, named(success)) == ([], [(THAT_FLOOR, {}, THE_DAY)])
    assert success.causes[0].effect == pytest.approx(-1 / 3)


def test_a_release_is_not_cleared_by_the_next_one_that_keeps_its_fault():
    runs = [
        replace(run, label="v3") if run.label == "v2" and day(run) >= "2026-11-12" else run
        for run in two_sites(closure_s=0.0, release_s=5.0, routes=True)
    ]
    (time,) = changes(runs)
    assert (named(time), time.causes[0].and_later) == ([({}, RELEASE, THE_DAY)], True)
    assert [(new.new, new.cleared) for new in time.newcomers] == [({"label": "v3"}, True)]


def test_a_release_that_was_rolled_back_is_found():
    runs = [
        replace(slower(run, -5.0), label="v1")
        if run.label == "v2" and day(run) >= "2026-11-13"
        else run
        for run in two_sites(closure_s=0.0, release_s=5.0, routes=True)
    ]
    assert named(*changes(runs)) == [({}, RELEASE, THE_DAY)]


def test_longer_routes_from_one_day_on_are_found_as_another_mix():
    runs = two_sites(closure_s=0.0, routes=True, held_back=10)
    (time,) = changes([run for run in runs if day(run) < THE_DAY or run.scenario[-1] in "34"])
    assert (time.causes, list(time.shift.group)) == ([], ["scenario"])
    assert time.shift.share == pytest.approx(1, abs=0.1)


def test_a_closure_that_is_lifted_has_both_its_days():
    runs = [
        slower(run, -15.0) if run.map_id == "south2" and day(run) >= "2026-11-13" else run
        for run in two_sites(routes=True, held_back=10)
    ]
    (time,) = changes(runs)
    assert named(time) == [(THAT_FLOOR, {}, THE_DAY), (THAT_FLOOR, {}, "2026-11-13")]
    assert [cause.effect for cause in time.causes] == pytest.approx([15, -15], abs=1)
