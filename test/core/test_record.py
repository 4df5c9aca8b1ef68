import json
from dataclasses import replace

import pytest

from navmetrics_ros.core.record import outcome_from, run_from_dict, run_from_json, run_to_json
from navmetrics_ros.errors import RecordError
from support.runs import EPOCH, make_run


def test_a_run_survives_json():
    run = make_run(
        impulse=3.0,
        start=(0.0, 1.0),
        track=((0.0, 1.0), (2.0, 3.0)),
        extra={"seed": [1, {"é": None}]},
        settings={"cost.fee": 2, "reference.sources": ["map"], "cost.people": ["visitor"]},
    )
    assert run_from_json(run_to_json(run)) == run


@pytest.mark.parametrize(
    ("word", "outcome"),
    [
        ("Arrive", "arrived"),
        ("COLLISION", "collision"),
        ("Time-out", "timeout"),
        ("No goal", "no_goal"),
        ("Cancelled", "canceled"),
    ],
)
def test_other_tools_words(word, outcome):
    assert outcome_from(word) == outcome


@pytest.mark.parametrize("when", ["2026-03-01T00:00:00Z", "2026-03-01T01:00:00+01:00", 1772323200])
def test_times_become_utc(when):
    assert run_from_dict({"id": 1, "outcome": "arrived", "started_at": when}).started_at == EPOCH


@pytest.mark.parametrize(
    "field",
    [
        {"outcome": "won"},
        {"outcome": None},
        {"schema": 2},
        {"duration_s": -1},
        {"duration_s": float("nan")},
        {"duration_s": True},
        {"spl": 1.2},
        {"collisions": 1.5},
        {"goal": [1]},
        {"impacts": [{}]},
        {"label": "\ud800"},
        {"settings": {"cost.fees": 1}},
        {"settings": {"cost.property_prices": ["bollard"]}},
    ],
)
def test_a_bad_field_is_named(field):
    with pytest.raises(RecordError, match=next(iter(field))):
        run_from_json(json.dumps({"id": "a", "outcome": "arrived"} | field))


def test_nan_in_extra_becomes_null_and_is_never_written():
    assert run_from_json('{"id":"a","outcome":"arrived","extra":{"r":NaN}}').extra == {"r": None}
    with pytest.raises(ValueError, match="not JSON compliant"):
        run_to_json(replace(make_run(), duration_s=float("nan")))
