"""The places where many runs lose time."""

import math
import random
import tracemalloc
from dataclasses import replace

import pytest
from pytest import approx

from navmetrics_ros.analysis.explain.clusters import ClusterFinder
from navmetrics_ros.analysis.explain.overview import MOST_PLACES
from navmetrics_ros.core.run import Impact
from support.explained import PRICE_OF_A_SECOND, event, explained_run, overview_of
from support.runs import make_run


def places(*runs):
    return overview_of(runs).to_dict()["places"]


def test_totals_add_up_with_unknown_parts_unexplained_and_excluded_runs_left_out():
    runs = [explained_run(), explained_run(optimal=None), explained_run(excluded="pushed")]
    found = overview_of([*runs, make_run()])
    assert found.time_split_s == approx(
        dict(ideal=20, detour=4, slow=2, turning=2, stopped=8, recovery=0, unexplained=24)  # noqa: C408
    )
    assert (found.runs, found.time_split_runs, found.duration_s) == (3, 2, 60)
    assert "unknown in 1 of 2 runs: ideal, detour" in found.warnings
    assert set(overview_of([make_run()]).time_split_s.values()) == {None}


def test_a_place_counts_each_run_once_and_prices_its_seconds():
    twice = explained_run(event("stop", (5.0, 5.0), 1.0), event("stop", (5.6, 5.0), 2.0, "held"))
    once = explained_run(event("stop", (5.3, 5.3), 1.0), event("turn", (5.3, 5.3), 0.5))
    stop, turn = places(once, twice)
    assert (stop["kind"], stop["runs"], stop["events"], stop["lost_s"]) == ("stop", 2, 3, 4)
    assert (stop["position"], stop["map_id"]) == (approx([5.3, 5.1]), "hall")
    assert stop["cost"] == approx(4 * PRICE_OF_A_SECOND)
    assert (stop["detail"], stop["run_ids"]) == ("held", [twice.id, once.id])
    assert (turn["kind"], turn["runs"]) == ("turn", 1)


@pytest.mark.parametrize("shift_m", [0.0, 0.25, 0.5, 1.0, 1.25, -1000.013])
def test_a_crowd_is_one_place_wherever_it_lies_and_its_neighbour_is_another(shift_m):
    rng = random.Random(1)

    def stops(x, count):
        points = (
            (rng.gauss(x, 0.15) + shift_m, rng.gauss(0, 0.15) + shift_m) for _ in range(count)
        )
        return [explained_run(event("stop", point, 2.0)) for point in points]

    runs = stops(0, 200) + stops(2.5, 100)
    rng.shuffle(runs)
    found = places(*runs)
    assert [place["runs"] for place in found] == [200, 100]
    assert found[1]["position"] == approx([2.5 + shift_m, shift_m], abs=0.05)


def test_other_maps_and_other_robots_frames_never_merge():
    stop = event("stop", lost_s=2.0)
    on_maps = [explained_run(stop, map_id=m, robot=r) for m in "ab" for r in ("r1", "r2")]
    assert [(p["map_id"], p["runs"]) for p in places(*on_maps)] == [("a", 2), ("b", 2)]
    adrift = [explained_run(stop, map_id=None, frame="odom", robot=r) for r in ("r1", "r1", "r2")]
    assert [(p["robot"], p["runs"]) for p in places(*adrift)] == [("r1", 2), ("r2", 1)]
    foreign = [replace(adrift[0], ending=None, extra={"map_id": name}) for name in "ab"]
    assert [place["map_id"] for place in places(*foreign)] == ["a", "b"]


def test_detours_gather_at_their_obstacle():
    runs = [explained_run(event("detour", (x, 0.0), 3.0, obstacle=(6.0, 2.0))) for x in (0.0, 4.0)]
    assert [(place["position"], place["runs"]) for place in places(*runs)] == [([6, 2], 2)]


def test_collisions_share_the_wear_by_impulse_also_in_old_runs():
    hits = (Impact(1, (0.0, 0.0), 0.5, 10.0, "force"), Impact(5, (9.0, 0.0), 0.5, 30.0, "force"))
    run = make_run(impacts=hits, collisions=2)
    hard, light = places(run)
    assert (hard["kind"], hard["position"], hard["lost_s"]) == ("collision", [9, 0], 0)
    assert (hard["cost"], light["cost"]) == approx([run.cost.maintenance * s for s in (0.75, 0.25)])


def test_unknown_cost_is_null_and_ranks_no_lower():
    unmetered = explained_run(event("stop", (0.0, 0.0), 9.0), energy_wh=None)
    metered = explained_run(event("stop", (5.0, 0.0), 1.0), event("mislocalised", lost_s=None))
    worst, second, last = places(metered, unmetered)
    assert (worst["lost_s"], worst["cost"], second["cost_incomplete"]) == (9, None, False)
    assert (last["lost_s"], last["cost"]) == (None, None)
    (partly,) = places(unmetered, explained_run(event("stop", (0.0, 0.0), 1.0)))
    assert (partly["cost"], partly["cost_incomplete"]) == (approx(PRICE_OF_A_SECOND), True)
    in_euros = explained_run(event("stop", (5.0, 0.0), 1.0), settings={"cost.currency": "EUR"})
    assert {place["cost"] for place in places(metered, in_euros)} == {None}


def test_a_near_miss_is_listed_however_many_places_lost_time():
    stops = [event("stop", (3.0 * n, 0.0), 1.0) for n in range(MOST_PLACES + 7)]
    found = overview_of([explained_run(*stops, event("near_miss"))])
    assert (found.places[-1].kind, found.places_left_out) == ("near_miss", 7)


def test_a_place_that_grows_slowly_outlasts_more_patches_than_are_kept():
    finder, rng = ClusterFinder(1.0, most_patches=200), random.Random(2)
    tracemalloc.start()
    for number in range(30_000):
        finder.add("a", (rng.uniform(0, 1e4), rng.uniform(0, 1e4)), 5.0)
        if number > 5000 and number % 10 == 0:
            finder.add("a", (-7.0, -7.0), 1.0)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert finder.clusters().number_of("a", (-7.0, -7.0)) == 0
    assert peak_bytes < 500_000


def test_no_second_is_dropped_or_counted_twice_among_scattered_events():
    rng = random.Random(3)
    events = [event("slow", (rng.uniform(-9, 9), rng.uniform(-9, 9)), 1.0) for _ in range(5000)]
    found = places(*(explained_run(*events[n::50]) for n in range(50)))
    assert sum(place["lost_s"] for place in found) == 5000
    assert all(math.hypot(*place["position"]) < 13 and place["runs"] <= 50 for place in found)
