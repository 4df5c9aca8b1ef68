import json
import statistics

from pytest import approx

from navmetrics_ros.analysis.summary.figures import summarise, summary_of
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.store.history import History
from support.runs import EPOCH, make_run


def test_the_examples_of_anderson_et_al():
    assert summarise(make_run(path_length_m=20.0) for _ in range(10)).spl == 0.5
    summary = summarise(make_run("arrived" if i < 8 else "aborted") for i in range(10))
    assert (summary.spl, summary.success_rate, summary.path_length_ratio) == (0.8, 0.8, 1)


def test_the_standard_error_is_the_samples():
    runs = [make_run(path_length_m=p) for p in (10.0, 12.5, 20.0)] + [make_run("aborted")]
    assert summarise(runs).spl_stderr == approx(statistics.stdev([1, 0.8, 0.5, 0]) / 2)
    assert summarise(runs[:1]).spl_stderr is None


def test_arrivals_without_a_length_count_as_the_mean_of_the_others():
    unknown = [make_run(optimal=None), make_run(optimal=None), make_run("aborted")]
    summary = summarise([make_run(path_length_m=20.0), *unknown])
    assert (summary.spl, summary.spl_unknown) == (0.375, 2)
    assert summarise(unknown).spl is None


def test_unscored_runs_are_counted_and_nothing_more():
    summary = summarise([make_run(), make_run("preempted"), make_run("no_goal", impulse=9.0)])
    assert (summary.runs, summary.scored, summary.spl, summary.collision_rate) == (3, 1, 1, 0)
    assert summary.outcomes == {"arrived": 1, "no_goal": 1, "preempted": 1}


def test_the_collision_rate_is_among_runs_where_it_is_known():
    summary = summarise([make_run(), make_run(impulse=1.0), make_run(collisions=None)])
    assert summary.collision_rate == 0.5
    assert "collisions are unknown for 1 of 3 scored runs" in summary.warnings


def test_no_runs_give_nulls():
    document = json.loads(json.dumps(summarise([]).to_dict(), allow_nan=False))
    assert (document["runs"], document["spl"], document["success_rate"]) == (0, None, None)
    assert document["itemised"]["cost_per_run"] is None


def test_a_time_limit_on_rows_without_times_is_flagged():
    run = score(Run(id="1", outcome=Outcome.ARRIVED), {"run.deadline_s": 5})
    assert any("no duration_s" in warning for warning in summarise([run]).warnings)


def test_groups_by_day():
    runs = [make_run(started_at=EPOCH), make_run("aborted", started_at=None)]
    days = {day: summary_of(tally).spl for day, tally in History(runs).tallies_by("day").items()}
    assert days == {"2026-03-01": 1, "unknown": 0}
