import pytest

from navmetrics_ros.core.cost.lines import billed_lines
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.present.formats import Per, cost_scope, figure, sentence


@pytest.mark.parametrize(
    ("amounts", "text", "title"),
    [
        ((0.00002,), "0.02", "Cost per 1,000 runs"),
        ((-0.0099, None), "-9.90", "Cost per 1,000 runs"),
        ((0.002, 0.01), "0.002", "Cost per run"),
        ((0.0,), "0.00", "Cost per run"),
        ((None,), "unknown", "Cost per run"),
    ],
)
def test_sums_under_a_cent_are_shown_per_1000_runs(amounts, text, title):
    per = Per.fitting(*amounts)
    assert (per.money(amounts[0]), per.title("Cost per run")) == (text, title)


def test_the_scope_names_the_lines_that_have_a_price():
    assert cost_scope(billed_lines(Settings().cost)) == "energy and wear only"
    priced = Settings().updated({"cost.rescue": 0, "cost.life_hours": 5000})
    assert cost_scope(billed_lines(priced.cost)) == "energy, wear, depreciation and rescues"


def test_what_rounds_to_nothing_has_no_sign():
    assert [figure(value) for value in (-0.0, -0.0004, -0.004)] == ["0.000", "0.000", "-0.004"]


def test_a_sentence_keeps_the_letters_of_a_setting():
    assert sentence("cost.currency is changed") == "cost.currency is changed."
    assert sentence("costs are incomplete") == "Costs are incomplete."
