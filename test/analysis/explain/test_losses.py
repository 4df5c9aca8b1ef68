from pytest import approx

from navmetrics_ros.analysis.explain.losses import losses_of, price_of_a_second
from navmetrics_ros.core.run import Event
from navmetrics_ros.core.scoring import score
from navmetrics_ros.present.explain_text import overview_text, run_text
from support.explained import overview_of
from support.runs import make_run, priced_run

STOP = (Event("stop", 10.0, 36.0, (1.0, 1.0), 36.0),)


def test_a_lost_second_costs_all_that_grows_with_time():
    run = priced_run(events=STOP)
    assert price_of_a_second(run) == approx(0.57 / 360)
    assert [(loss.cost, loss.whole) for loss in losses_of(run)] == [(approx(0.057), True)]


def test_with_no_energy_the_hours_still_have_their_price():
    (loss,) = losses_of(priced_run(events=STOP, energy_wh=None))
    assert (loss.cost, loss.whole) == (approx(0.05), False)


def test_a_rescue_is_a_loss_of_its_own_where_the_robot_was_left():
    gave_up = priced_run("aborted", events=STOP, end=(5.0, 5.0))
    collided = priced_run(impulse=10.0, end=(9.0, 9.0))
    places = [(p.kind, p.position, p.total.cost) for p in overview_of([gave_up, collided]).places]
    assert places == [
        ("rescue", (1, 0), 8),
        ("rescue", (5, 5), 8),
        ("collision", (1, 0), approx(1)),
        ("stop", (1, 1), approx(0.057)),
    ]
    assert "A rescue at (5.0, 5.0): it gave up" in run_text(gave_up)
    assert overview_of([priced_run("timeout")]).kinds["rescue"].cost == 8


def test_an_explanation_says_what_its_costs_cover():
    plain = make_run(events=STOP)
    depreciated = score(plain, {"cost.life_hours": 5000})
    for text in (run_text, lambda run: overview_text(overview_of([run]))):
        assert "covers energy and wear only" in text(plain)
        assert "energy and wear only" not in text(depreciated)
        assert "depreciation rests on it; set cost.hardware" in text(depreciated)
    assert "only some of the runs" in overview_text(overview_of([plain, depreciated]))
