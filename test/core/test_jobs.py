from datetime import timedelta

import pytest

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.jobs import settle_jobs
from support.runs import EPOCH, make_run


def leg(start_s, ending="arrived", **fields):
    return make_run(ending, job="order", started_at=EPOCH + timedelta(seconds=start_s), **fields)


def test_a_job_earns_one_fee_on_its_last_run_in_any_order():
    runs = settle_jobs([leg(60), leg(0, "aborted"), leg(30)])
    assert [run.cost.revenue for run in runs] == [3.49, 0, 0]
    assert [run.on_time for run in runs] == [True, None, None]
    assert settle_jobs(runs) == runs
    summary = summarise(runs)
    assert (summary.success_rate, summary.sla_compliance) == (2 / 3, 1)
    for model in (summary.measured, summary.costnav, summary.itemised):
        assert model.revenue == pytest.approx(3.49 / 3)


def test_a_job_whose_last_run_fails_earns_nothing():
    assert summarise(settle_jobs([leg(0), leg(30, "aborted")])).measured.revenue == 0


@pytest.mark.parametrize(("simulated", "on_time"), [(False, False), (True, True)])
def test_waits_between_runs_count_on_a_real_clock(simulated, on_time):
    runs = settle_jobs([leg(0, simulated=simulated), leg(590, simulated=simulated)])
    assert runs[-1].on_time is on_time


def test_each_robot_has_its_own_jobs():
    runs = settle_jobs([leg(0, robot="a"), leg(30, robot="b")])
    assert [run.cost.revenue for run in runs] == [3.49, 3.49]
