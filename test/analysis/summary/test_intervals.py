from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.analysis.summary.intervals import estimates, wilson
from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.store.history import History
from support.mixed_runs import mixed_runs
from support.runs import make_run


@pytest.mark.parametrize(
    ("successes", "n", "low", "high"),
    [(43, 100, 0.33733, 0.52785), (0, 100, 0, 0.03699), (10, 10, 0.72247, 1)],
)
def test_wilson(successes, n, low, high):
    found = wilson(successes, n)
    assert (found.value, found.low, found.high) == approx((successes / n, low, high), abs=5e-6)


def test_wilson_is_scipys():
    found = wilson(7, 20)
    assert (found.low, found.high) == approx(stats.binomtest(7, 20).proportion_ci(0.95, "wilson"))
    assert wilson(0, 0) is None


def intervals(runs):
    return estimates(History(runs))[0].intervals


def bootstrap_mean(values, ids=None):
    """Of runs that took these times."""
    run, ids = make_run(), ids or range(len(values))
    timed = (replace(run, id=str(i), duration_s=float(v)) for i, v in zip(ids, values, strict=True))
    return intervals(timed)["duration_s"]


@pytest.mark.parametrize("n", [30, 1500, 20_000])
def test_the_bootstrap_of_normal_values_is_students_interval(n):
    values = np.random.default_rng(n).normal(50, 2, n)
    low, high = stats.t.interval(0.95, n - 1, values.mean(), stats.sem(values))
    found = bootstrap_mean(values)
    assert (found.low, found.high) == approx((low, high), abs=0.08 * (high - low))
    assert vars(bootstrap_mean(values[::-1], range(n)[::-1])) == approx(vars(found))


def test_the_bootstrap_covers_the_mean_of_five_values():
    rng = np.random.default_rng(3)
    found = [bootstrap_mean(rng.normal(50, size=5)) for _ in range(200)]
    assert 0.91 <= np.mean([interval.low <= 50 <= interval.high for interval in found]) <= 0.98


@pytest.mark.parametrize("values", [[], [1.0], [0.1] * 7, [0.0] * 3])
def test_values_that_show_no_spread_have_no_interval(values):
    assert bootstrap_mean(values) is None


@pytest.mark.parametrize("model", ["measured", "costnav", "itemised"])
def test_intervals_surround_the_summarys_own_figures(model):
    runs = mixed_runs(200, **{"cost.model": model, "cost.top_speed_m_s": 0.5})
    summary = summarise(runs)
    for name, found in intervals(runs).items():
        if METRICS[name].diagnostic:  # these runs have none
            assert found is summary.metrics[name] is None
            continue
        assert found.value == approx(summary.metrics[name])
        assert found.low < found.value < found.high


def test_the_spl_interval_of_many_runs_follows_its_standard_error():
    runs = mixed_runs(2500)
    found = intervals(runs)["spl"]
    assert found.high - found.low == approx(2 * 1.96 * summarise(runs).spl_stderr, rel=0.12)


def test_ten_equal_arrivals_rule_out_no_failure():
    found = intervals([make_run() for _ in range(10)])
    assert (found["spl"].low, found["spl"].high) == approx((0.72247, 1), abs=1e-5)
    assert found["profit_per_run"].low == approx(0.72247 * 3.49, abs=1e-3)
    assert found["cost_per_run"] is None


def test_failures_alone_rule_out_no_arrival():
    found = intervals([make_run("aborted") for _ in range(100)])["spl"]
    assert (found.low, found.high) == approx((0, 0.03699), abs=1e-5)


def test_what_is_unknown_has_no_interval():
    assert set(intervals([]).values()) == {None}
    blind = intervals([make_run(optimal=None, collisions=None, energy_wh=None) for _ in range(4)])
    assert [name for name in blind if blind[name]] == ["success_rate", "sla_compliance"]


def test_a_job_that_cost_nothing_cannot_have_made_a_loss(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("job,outcome,energy_wh\nj,arrived,0\nj,arrived,0\n")
    found = cli.json("summary", path)["intervals"]["profit_per_run"]
    assert found == approx({"value": 1.745, "low": 0, "high": 1.745})


@pytest.mark.parametrize("model", ["measured", "costnav", "itemised"])
def test_profit_lies_between_no_fee_and_every_fee(cli, tmp_path, model):
    (path := tmp_path / "a.csv").write_text(
        "outcome,duration_s,mean_power_w\narrived,60,500\naborted,60,500\n"
    )
    summary = cli.json("summary", path, "--set", f"cost.model={model}")
    found, cost = summary["intervals"]["profit_per_run"], summary["cost_per_run"]
    assert (found["low"], found["high"]) == approx((-cost, 3.49 - cost))
