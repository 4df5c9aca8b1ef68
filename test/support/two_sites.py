"""40 robots on two sites of two floors, for a fortnight. On one day a release reaches four robots
in five, and a corridor on the second floor of the south site closes."""

import random
from datetime import datetime, timedelta, timezone

from support.explained import event, explained_run

FIRST_DAY = datetime(2026, 11, 2, tzinfo=timezone.utc)
THE_DAY = "2026-11-10"
CORRIDOR = (12.0, 4.0)
THAT_FLOOR = {"site": "south", "floor": "2"}
FLOORS = [(site, floor) for site in ("north", "south") for floor in ("1", "2")]


def two_sites(
    seed=0, *, closure_s=15.0, release_s=0.0, held_back=2, runs_a_day=3, routes=False, **fields
):
    """Each robot has a pace of its own, and stops now and then. `closure_s` is what the way round
    adds to each run on that floor, and `release_s` what the release adds everywhere."""
    chance, runs = random.Random(seed), []
    for number in range(40):
        site, floor = FLOORS[number // 10]
        pace_s = chance.uniform(0, 3)
        for day in (FIRST_DAY + timedelta(days=days) for days in range(14)):
            later = f"{day:%Y-%m-%d}" >= THE_DAY
            updated = later and number % 10 >= held_back
            closed = later and {"site": site, "floor": floor} == THAT_FLOOR
            for turn in range(runs_a_day):
                route = chance.randrange(5)
                detour_s, stop_s = closure_s * closed, chance.expovariate(0.5)
                at = (chance.uniform(0, 40), chance.uniform(0, 20))
                events = [event("stop", at, stop_s)] * (stop_s > 3)
                if detour_s:
                    seen = tuple(axis + chance.gauss(0, 0.1) for axis in CORRIDOR)
                    events.append(event("detour", at, detour_s, obstacle=seen))
                optimal_m = 10.0 + 2 * route
                duration_s = 2 * optimal_m + 6 + pace_s + stop_s + detour_s + release_s * updated
                run = {
                    "id": f"{number}-{day:%d}-{turn}",
                    "robot": f"amr{number:02}",
                    "label": "v2" if updated else "v1",
                    "scenario": f"{site}{floor}-{route}" if routes else None,
                    "tags": {"site": site, "floor": floor},
                    "map_id": f"{site}{floor}",
                    "started_at": day + timedelta(hours=8 + 8 * turn / runs_a_day),
                    "optimal": optimal_m,
                    "path_length_m": optimal_m + 2 + detour_s / 2,
                    "duration_s": duration_s,
                    "energy_wh": duration_s / 60,
                }
                runs.append(explained_run(*events, stopped=stop_s, **run | fields))
    return runs
