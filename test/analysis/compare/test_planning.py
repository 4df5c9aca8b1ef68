"""The runs that a difference needs, against textbooks and against trials."""

import random

import numpy as np
import pytest

from navmetrics_ros.analysis.compare.difference import SideValues, difference
from navmetrics_ros.analysis.compare.margins import CompareError, Margins
from navmetrics_ros.analysis.compare.planning import parse_question, plan
from navmetrics_ros.analysis.run_table import RunTable
from support.runs import make_run


def needed(question, runs=None):
    return plan(*parse_question(question), runs and RunTable.of(runs), 0.95, Margins())


def test_a_rate_needs_what_fleiss_gives():
    pilot = [make_run("arrived" if i < 16 else "aborted") for i in range(20)]
    assert needed("success=20%", pilot).runs == pytest.approx(91, abs=3)
    assert needed("success=10%").runs == pytest.approx(408, abs=15)  # 55 % against 45 %


def test_half_a_standard_deviation_needs_cohens_64():
    pilot = [make_run(duration_s=30.0 + 4 * (-1) ** i) for i in range(200)]
    found = needed("time=2", pilot)
    assert found.runs == pytest.approx(64, abs=2)
    assert found.runs_paired is None
    assert found.runs < found.runs_for_gate < 2 * found.runs


def test_so_many_paired_runs_show_it_four_times_in_five():
    chance = random.Random(0)
    pilot = [
        make_run(scenario=f"s{i % 10}", duration_s=chance.gauss(20 + 2 * (i % 10), 2))
        for i in range(300)
    ]
    found = needed("time=5%", pilot)
    assert found.runs > 5 * found.runs_paired
    draws, each = np.random.default_rng(0), np.arange(found.runs_paired)

    def side(slower_s):
        values = 20 + 2 * (each % 10) + slower_s + draws.normal(0, 2, len(each))
        return SideValues(values, each, each, values)

    how = {"paired": True, "limits": (0, np.inf), "confidence": 0.95}
    signs = [difference(side(0), side(found.difference), **how).sign for _ in range(300)]
    assert 0.73 <= signs.count(1) / 300 <= 0.88


@pytest.mark.parametrize(
    ("question", "runs", "words"),
    [
        ("time=5%", 0, "give some runs as A"),
        ("time=5%", 3, "takes 5 runs that have it; A has 3"),
        ("5%", 9, "takes a metric"),
        ("success=5", 9, "add %"),
        ("spl=-1", 9, "0 or more"),
    ],
)
def test_a_question_with_no_answer_is_refused(question, runs, words):
    with pytest.raises(CompareError, match=words):
        needed(question, [make_run() for _ in range(runs)] or None)
