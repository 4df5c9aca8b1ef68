from contextlib import closing
from dataclasses import replace

import pytest

from navmetrics_ros.benchmark.progress import BenchmarkError, Progress, set_aside, trials_of
from navmetrics_ros.benchmark.scenarios import Scenario, ScenarioPose
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.runs import make_run

A, B = (
    Scenario("a", ScenarioPose(0, 0), ScenarioPose(1, 0)),
    Scenario("b", ScenarioPose(1, 0), ScenarioPose(0, 0)),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bench.db"


def opened(path, scenarios=(A, B), repeats=1, **conditions):
    return closing(Progress(path, trials_of(scenarios, repeats), conditions))


def finish(progress, index, ending="arrived", extra=None, **fields):
    trial = progress.trials[index]
    extra = progress.tags(trial) | (extra or {})
    run = make_run(ending, scenario=trial.scenario.id, extra=extra, **fields)
    progress.add(run)
    return run


def left(progress):
    return [str(trial) for trial in progress.remaining]


def scored(path):
    return [run.id for run in load([path]) if run.scored]


def test_it_resumes_with_what_is_left_and_failures_stay_done(path):
    with opened(path, repeats=2) as progress:
        runs = [finish(progress, 0), finish(progress, 1, "aborted")]
    with opened(path, repeats=2) as progress:
        assert left(progress) == ["a (repeat 2)", "b (repeat 2)"]
        assert progress.results == runs


@pytest.mark.parametrize("ending", ["canceled", "preempted", "interrupted"])
def test_a_run_cut_short_is_driven_again_and_counts_once(path, ending):
    with opened(path) as progress:
        cut = finish(progress, 0, ending)
        assert left(progress) == ["a", "b"]
        again = finish(progress, 0)
        progress.add(cut)  # the evaluator's topic is latched
        assert progress.results == [again]
    assert scored(path) == [again.id]


def test_stopping_does_not_erase_a_failure(path):
    with opened(path, repeats=2) as progress:
        finish(progress, 0, "canceled", impulse=3.0)
        finish(progress, 1, "interrupted", duration_s=601.0)
        brush = {"impulse": 3.0, "settings": {"run.collision_fails": False}}
        finish(progress, 2, "canceled", extra={"stop_on_collision": True}, **brush)
        assert [run.outcome for run in progress.results] == ["collision", "timeout", "canceled"]


def test_a_revision_replaces_and_a_second_run_does_not(path):
    with opened(path) as progress:
        first = finish(progress, 0, optimal=None)
        finish(progress, 0, "aborted")
        progress.add(replace(first, lengths_m={"map": 8.0}))
    with opened(path) as progress:
        assert [(run.id, run.spl) for run in progress.results] == [(first.id, 0.8)]
    assert scored(path) == [first.id]


def test_other_senders_runs_are_ignored(path):
    with opened(path) as progress:
        finish(progress, 0, extra={"benchmark": "another"})
        progress.add(make_run(scenario="a"))
        assert left(progress) == ["a", "b"]
    assert not path.exists()


def test_an_edited_scenario_alone_is_driven_again_until_the_edit_is_undone(path):
    with opened(path) as progress:
        a, b = finish(progress, 0), finish(progress, 1)
    with opened(path, (A, replace(B, goal=ScenarioPose(5, 5)))) as progress:
        assert (left(progress), progress.outdated) == (["b"], {b.id})
    assert scored(path) == [a.id]
    with opened(path) as progress:
        assert progress.results == [a, b]


def test_conditions_may_change_only_before_the_first_run(path):
    with opened(path, timeout=5) as progress:
        progress.begin()
    with opened(path, timeout=60) as progress:
        finish(progress, 0)
    with pytest.raises(BenchmarkError, match="timeout 60, not 5"):
        opened(path, timeout=5)


def test_starting_again_keeps_the_earlier_runs(path):
    for number in (1, 2):
        with opened(path) as progress:
            run = finish(progress, 0)
        assert scored(set_aside(path)) == scored(path.with_name(f"bench.{number}.db")) == [run.id]


def test_the_evaluators_store_is_left_alone(path):
    with Store(path, create=True) as store:
        store.save([make_run()])
    for action in (opened, set_aside):
        with pytest.raises(BenchmarkError, match="choose another --store"):
            action(path)
    assert len(scored(path)) == 1
