import math

import pytest

from navmetrics_ros.benchmark.estimate import TfEstimate
from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.core.observations import Transform

START = ScenarioPose(2.0, 1.0, math.pi / 2)


def wheels(estimate, stamp_s, base="base_link"):
    estimate.add([Transform("odom", base, 1.0, 0.0, 0.0, stamp_s=stamp_s)], static=False)


def localiser(estimate, stamp_s, x=2.0, y=0.0, yaw=math.pi / 2):
    estimate.add([Transform("map", "odom", x, y, yaw, stamp_s=stamp_s)], static=False)


def test_a_transform_that_is_dated_ahead_counts_once_its_time_has_come():
    estimate = TfEstimate(START, "map")
    wheels(estimate, 10.0)
    assert estimate.error is None and not estimate.in_force
    localiser(estimate, 11.0)
    assert estimate.error == pytest.approx((0, 0), abs=1e-9)
    localiser(estimate, 12.0)
    wheels(estimate, 11.0)
    assert estimate.agrees and not estimate.in_force
    wheels(estimate, 11.5)
    assert estimate.in_force
    localiser(estimate, 12.5, x=4.8)
    assert estimate.error[0] == pytest.approx(2.8) and not estimate.in_force


def test_the_right_place_with_the_wrong_heading_does_not_agree():
    estimate = TfEstimate(START, "map")
    wheels(estimate, 10.0)
    localiser(estimate, 10.0, x=1.0, y=1.0, yaw=0.0)
    assert estimate.error == pytest.approx((0, math.pi / 2)) and not estimate.agrees


@pytest.mark.parametrize(
    ("namespace", "base"), [("/", "base_footprint"), ("/", "chassis"), ("/r1", "r1/base_link")]
)
def test_other_bases_and_links_that_are_not_the_robots(namespace, base):
    estimate = TfEstimate(START, "map", namespace)
    others = [Transform("earth", "map", 5, 5, 0), Transform(base, "arm", 0, 0, 0, stamp_s=1.0)]
    estimate.add(others, static=False)
    for stamp_s in (10.0, 11.0):
        wheels(estimate, stamp_s, base)
        localiser(estimate, stamp_s)
    assert estimate.in_force
