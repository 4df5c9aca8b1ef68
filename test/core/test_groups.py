"""Names, values and conditions."""

from datetime import date, datetime, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from navmetrics_ros.core.conditions import conditions, conditions_from
from navmetrics_ros.core.groups import Grouping, in_order, own_values, value_of
from navmetrics_ros.errors import NavmetricsError
from support.runs import make_run


def holds(run, *texts):
    return all(condition.holds(run) for condition in conditions(texts))


@pytest.mark.parametrize("floor", [2, 2.0, "2", "2.0", "2,0", " 2.00"])
def test_a_whole_number_is_one_value_however_it_was_saved(floor):
    run = make_run(extra={"Floor No.": floor})
    assert Grouping(("floor no.",)).key(run) == ("2",)
    assert holds(run, "floor_no=2") and holds(run, "FLOOR NO = 2.0")
    assert not holds(run, "floor_no=20")


@pytest.mark.parametrize(("one", "other"), [("1.1", "1.10"), ("7", "007"), ("1", "1.000")])
def test_texts_that_only_look_like_one_number_stay_apart(one, other):
    assert not holds(make_run(tags={"release": one}), f"release={other}")


def test_an_accent_matches_however_it_is_encoded_and_nan_is_no_value():
    run = make_run(extra={"Ho\u0308he": "Su\u0308d", "cap": "NaN", "floor": 2})
    assert holds(run, "höhe=Süd", "cap=")
    assert not holds(run, "floor=2,0")


def test_one_name_is_or_and_several_are_and():
    run = make_run(tags={"site": "north", "note": "a=b"}, extra={"wet": True})
    assert holds(run, "site=south", "Site=north", "wet=TRUE", "note=a=b", "floor=", "site!=")
    assert not holds(run, "site=north", "robot=r2")
    assert not holds(run, "site!=south", "site!=north")
    assert holds(run, "floor!=2", "outcome=Arrive", "outcome!=Time-out")


@pytest.mark.parametrize("text", ["site", "=north", "floor>=2", "floor==2", "outcome=great"])
def test_what_is_no_condition_is_refused(text):
    with pytest.raises(NavmetricsError, match=r"NAME=VALUE|there are arrived"):
        conditions([text])


def test_a_mapping_gives_the_same_conditions():
    where = {"Floor": [2.0, np.int64(3)], "site": None, "day": date(2026, 3, 1), "wet": np.True_}
    assert conditions_from(where) == conditions(
        ["floor=2", "floor=3", "site=", "day=2026-03-01", "wet=true"]
    )


def test_a_built_in_name_hides_a_tag_and_a_tag_a_column():
    run = make_run(map_id="abc", tags={"map": "lab", "site": "a"}, extra={"site": "b", "x": [1]})
    assert own_values(run) == {"tags.map": "lab", "site": "a", "extra.site": "b"}
    assert Grouping(("map", "Tags.Map", "site", "extra.site")).key(run) == ("abc", "lab", "a", "b")


def test_a_run_with_no_map_or_start_has_its_own():
    run = make_run(started_at=None, extra={"Map": "lab", "day": "Mon"})
    assert Grouping(("map", "day", "week")).key(run) == ("lab", "Mon", "unknown")


def test_a_week_belongs_to_the_year_of_its_thursday():
    run = make_run(started_at=datetime(2027, 1, 3, 23, 30, tzinfo=timezone.utc))
    assert value_of(run, "week") == "2026-W53"
    assert value_of(run, "week", ZoneInfo("Europe/Berlin")) == "2027-W01"


@pytest.mark.parametrize(
    "values",
    [
        ["-2", "-1", "2", "10", ""],
        ["0.25", "0.5", "1", "10"],
        ["1.9", "1.10", "2"],
        ["a", "B", "floor 2", "floor 10", "unknown"],
    ],
)
def test_groups_come_in_natural_order(values):
    assert in_order((value,) for value in reversed(values)) == [(value,) for value in values]


@pytest.mark.parametrize("name", ["release", "Nav2 Version"])
def test_a_release_keeps_the_name_that_it_was_given(name):
    run = make_run(extra={name: "2.0"})
    assert Grouping((name,)).key(run) == ("2.0",)
    assert holds(run, f"{name}=2.0") and not holds(run, f"{name}=2")
