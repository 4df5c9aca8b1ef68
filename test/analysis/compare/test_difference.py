"""The error rates of verdicts and intervals, on seeded draws whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from navmetrics_ros.analysis.compare.difference import SideValues, difference

TRIALS = 600


def compared(a, b, *, paired=False, bounded=False, confidence=0.95):
    """A row of a 2-D side is a scenario with its repeats."""

    def sample(values):
        table = np.array(values, dtype=float).reshape(len(values), -1)
        group = np.repeat(np.arange(len(table)), table.shape[1])
        return SideValues(table.ravel(), group * paired, group, table.ravel())

    limits = (0, 1) if bounded else (-np.inf, np.inf)
    return difference(sample(a), sample(b), paired=paired, limits=limits, confidence=confidence)


DRAWS = {
    "coin": lambda random, n: random.random(n) < 0.5,
    "rare": lambda random, n: random.random(n) < 0.05,
    "spl": lambda random, n: (random.random(n) < 0.8) * random.uniform(0.85, 1, n),
    "time": lambda random, n: random.lognormal(3, 1, n),
    "cost": lambda random, n: 0.001 * random.random(n) + (random.random(n) < 0.1) * 60,
}
BOUNDED = ("coin", "rare", "spl")


def at_most(count, rate):
    """Whether `count` of TRIALS is no evidence of a chance above `rate`."""
    return count <= stats.binom.ppf(0.995, TRIALS, rate)


@pytest.mark.parametrize("kind", DRAWS)
@pytest.mark.parametrize(
    ("size_a", "size_b", "paired"),
    [
        (3, 3, False),
        (4, 60, False),
        (40, 40, False),
        (3, 3, True),
        (8, 8, True),
        (40, 40, True),
        ((1, 12), (1, 12), True),
        ((6, 1), (6, 8), True),
    ],
)
def test_equal_sides_are_called_different_no_more_often_than_stated(kind, size_a, size_b, paired):
    random, draw = np.random.default_rng(1), DRAWS[kind]
    signs = [
        compared(
            draw(random, size_a), draw(random, size_b), paired=paired, bounded=kind in BOUNDED
        ).sign
        for _ in range(TRIALS)
    ]
    assert at_most(TRIALS - signs.count(0), 0.05)
    assert at_most(signs.count(1), 0.025)
    assert at_most(signs.count(-1), 0.025)


@pytest.mark.parametrize("paired", [True, False])
def test_repeats_of_a_deterministic_run_are_no_new_evidence(paired):
    random = np.random.default_rng(2)
    wrong = 0
    for _ in range(TRIALS):
        a, b = (random.normal(size=(5, 1)) + random.normal(0, 0.01, (5, 20)) for _ in "ab")
        wrong += bool(compared(a, b, paired=paired).sign)
    assert at_most(wrong, 0.05)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(("n", "before", "after"), [(5, 1, 0.7), (10, 0.02, 0.15), (50, 0.9, 0.7)])
def test_the_interval_of_a_rate_holds_the_true_difference(n, before, after, paired):
    random = np.random.default_rng(3)
    missed = 0
    for _ in range(TRIALS):
        a, b = random.random(n) < before, random.random(n) < after
        found = compared(a, b, paired=paired, bounded=True)
        missed += not found.low <= after - before <= found.high
    assert at_most(missed, 0.05)


def test_on_ordinary_data_the_intervals_are_students_and_welchs():
    # Student's sleep data, and the intervals that R prints for it.
    a = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    b = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    paired, unpaired = compared(a, b, paired=True), compared(a, b)
    assert (paired.low, paired.high) == pytest.approx((0.7001142, 2.4598858))
    assert (unpaired.low, unpaired.high) == pytest.approx((-0.2054832, 3.3654832))


@pytest.mark.parametrize(("n", "sign"), [(2, 0), (5, 0), (6, 1)])
def test_five_pairs_can_all_go_one_way_by_chance(n, sign):
    found = compared([1.0] * n, [2.0] * n, paired=True)  # the chance is 2 / 2ⁿ
    assert found.sign == sign
    assert sign or n * found.growth >= 6


def test_no_event_on_either_side_does_not_prove_them_equal():
    found = compared([0] * 10, [0] * 10, paired=True, bounded=True)
    assert found.high == -found.low == pytest.approx(0.2775, abs=0.02)  # Wilson's, for 0 of 10


def test_rounding_errors_are_no_difference():
    assert compared([0.1 + 0.2] * 50, [0.3] * 50, paired=True).value == 0


def test_the_runs_needed_do_settle_it():
    random = np.random.default_rng(4)
    found = compared([1] * 16 + [0] * 4, [1] * 12 + [0] * 8, bounded=True)
    n = round(20 * found.growth)
    assert 75 <= n <= 100  # the textbook's 82 a side, for 80 % against 60 %
    signs = [
        compared(random.random(n) < 0.8, random.random(n) < 0.6, bounded=True).sign
        for _ in range(100)
    ]
    assert signs.count(-1) >= 65
