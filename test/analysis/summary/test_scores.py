import pytest

from navmetrics_ros.analysis.summary.figures import normalised, summarise
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.store.history import History
from support.runs import make_run

FAST = {"cost.top_speed_m_s": 2}


def barn_score(runs):
    return summarise(runs).metrics["barn_score"]


@pytest.mark.parametrize(("seconds", "score"), [(5, 0.5), (10, 0.5), (20, 0.25), (100, 0.125)])
def test_barn_clips_the_time_to_between_2_and_8_optimal_times(seconds, score):
    assert barn_score([make_run(duration_s=seconds, settings=FAST)]) == score


def test_barn_with_failures_unknowns_and_no_distance():
    failed, unknown = make_run("aborted", settings=FAST), make_run(optimal=None, settings=FAST)
    there = make_run(optimal=0.0, settings=FAST)
    assert barn_score([failed]) == 0
    assert barn_score([failed, unknown]) is None
    assert barn_score([failed, failed, unknown, there]) == 0.25
    assert barn_score([make_run("aborted")]) is None


def test_rates_by_distance_leave_out_the_distance_that_was_not_watched():
    runs = [
        make_run("no_goal", impulse=1.0, path_length_m=400.0, energy_wh=7.0),
        make_run(path_length_m=100.0, energy_wh=3.0),
        make_run(path_length_m=9000.0, energy_wh=None, collisions=None),
        make_run(impulse=1.0, excluded="pushed by hand"),
    ]
    found = summarise(runs).metrics
    assert (found["collisions_per_km"], found["wh_per_km"]) == (2, 20)
    assert summarise([make_run(path_length_m=0.0)]).metrics["collisions_per_km"] is None


def test_normalised_scores():
    paths = {"random": 50.0, "ours": 20.0, "expert": 12.5}
    runs = [make_run(label=label, path_length_m=path) for label, path in paths.items()]
    scores = normalised(History(runs).tallies_by("label"), "random", "expert")
    assert [scores[label]["spl"] for label in paths] == pytest.approx([0, 0.5, 1])
    assert scores["ours"]["success_rate"] is None
    with pytest.raises(NavmetricsError, match=r"'Expert'.*'expert', 'ours', 'random'"):
        normalised(History(runs).tallies_by("label"), "random", "Expert")
