"""The rules of a contract: service hours, the fee and credits."""

from datetime import datetime
from pathlib import Path

import pytest

from navmetrics_ros.core.spans import length_s
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.sla.rules import read_rules
from support.october import BERLIN, HOUR, at, hourly, store_of

TARGET = "\nrobot: {spl: 0.5}"
TIERS = "{min: 95%, credits: {80%: 50%, 95%: 10%, 90%: 25%}}"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Mon-Fri 06:00-22:00", "Mon–Fri 06:00–22:00"),
        ("MONDAY to friday 6am – 10pm", "Mon–Fri 06:00–22:00"),
        ("{Mon-Fri: 06:00-22:00}", "Mon–Fri 06:00–22:00"),
        ("[Mon-Fri 8.30-17, Sat 8-12]", "Mon–Fri 08:30–17:00; Sat 08:00–12:00"),
        ("Sat, Sun 8-12, 13-16", "Sat–Sun 08:00–12:00, 13:00–16:00"),
        ("Sun-Mon 00:00-24:00", "Mon 00:00–24:00; Sun 00:00–24:00"),
        ("22:00-06:00", "Mon–Sun 22:00–06:00"),
        ("24/7", "all hours"),
    ],
)
def test_service_hours_as_people_type_them(rules, typed, meant):
    hours = read_rules(rules(f"service_hours: {typed}{TARGET}")).service_hours
    assert str(hours) == meant
    assert read_rules(rules(f"service_hours: {meant}{TARGET}")).service_hours == hours


def test_a_night_shift_across_the_clock_change(rules):
    hours = read_rules(rules(f"service_hours: Sat 22:00-06:00{TARGET}")).service_hours
    sunday = (at(day, 0, BERLIN).timestamp() for day in (25, 26))
    assert length_s(hours.spans(*sunday, BERLIN)) == 7 * HOUR


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("service_hours: Mon-Fri 9-5", "ambiguous"),
        ("service_hours: Mon-Fri", "needs days and hours"),
        ("service_hours: [Mon, Wed 8-12]", "needs days and hours"),
        ("service_hours: [Mon-Fri 8-12, 13-17]", "needs days and hours"),
        ("service_hours: Mon-Fry 8-12", "no day of the week"),
        ("service_hours: Mon 08:00-25:00", "no time of day"),
        ("service_hours:", "is empty"),
        ("timezone: Berlin", "Europe/Berlin"),
        ("monthly_fee: 12,000 EUR", "no separators"),
        ("monthly_fee: 12.000 EUR", "no separators"),
        ("monthly_fee: 12000", "its currency"),
        ("max_credit: 1", "from 0% to 100%"),
        ("fleet: {availability: {min: 99%, credits: {99.5%: 10%}}}", "while the target is met"),
        ("fleet: {availability: {min: 99%, credits: {99%: 20%, 95%: 10%}}}", "no less"),
        ("fleet: {availability: {min: 99%, credits: [10%]}}", "limits and shares"),
        ("fleet: {availability: {max: 99%}}", "`min`"),
    ],
)
def test_unclear_rules_are_refused(rules, text, said):
    with pytest.raises(SettingsError, match=said):
        read_rules(rules(text + TARGET))


def test_the_shipped_contract_loads():
    shipped = read_rules(Path(__file__).parents[3] / "config/sla/contract.yaml")
    assert shipped.monthly_fee == (12000, "EUR") and shipped.zone == BERLIN


@pytest.mark.parametrize(("failed", "share"), [(1, 0), (2, 0.1), (3, 0.25), (4, 0.25), (5, 0.5)])
def test_the_worst_tier_that_is_passed_is_owed(cli, db, rules, failed, share):
    store_of(db, hourly("X" * failed + "A" * (20 - failed)))
    path = rules(f"monthly_fee: € 1000.10\nfleet: {{success_rate: {TIERS}}}")
    credit = cli.json("sla", db, "--rules", path, "--period", "2026-10", code=int(share > 0))[
        "credit"
    ]
    amounts = {0: 0, 0.1: 100.01, 0.25: 250.03, 0.5: 500.05}
    assert (credit["share"], credit["amount"], credit["currency"]) == (share, amounts[share], "€")


def test_credits_add_up_to_their_cap(cli, db, rules):
    store_of(
        db, hourly("X" * 10) + hourly("A" * 10, "r2") + hourly("A" * 10, "r3") + hourly("A", "r4")
    )
    text = f"monthly_fee: 100 $\nrobot: {{success_rate: {TIERS}}}\n"
    text += "fleet: {spl: {min: 0.9, credits: 5%}}\n"

    def credit(extra="", period="2026-10"):
        return cli.json("sla", db, "--rules", rules(text + extra), "--period", period, code=1)[
            "credit"
        ]

    assert (credit()["share"], credit()["undecided"]) == (0.05 + 0.5 / 4, 1)
    assert credit("max_credit: 15%")["amount"] == 15
    assert credit(period="2026-W40")["amount"] is None  # the fee is for a month


def test_a_shift_that_ends_in_a_skipped_hour(rules):
    hours = read_rules(rules(f"service_hours: Sun 00:30-02:15{TARGET}")).service_hours
    sunday = (datetime(2026, 3, day, tzinfo=BERLIN).timestamp() for day in (29, 30))
    assert length_s(hours.spans(*sunday, BERLIN)) == 1.5 * HOUR
