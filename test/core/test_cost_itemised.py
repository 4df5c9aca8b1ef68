import json

import pytest
from pytest import approx

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.cost.itemised import classify, injury_cost
from navmetrics_ros.core.run import Impact
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import SettingsError
from support.runs import make_run

RULES = {"cost.model": "itemised", "robot.mass_kg": 50}
ROWS = ["nav2_amcl", "nav2_gps", "gnm", "vint", "nomad", "navdp", "canvas"]


def hit(*contacts, ending="arrived", settings=RULES, **fields):
    impacts = tuple(Impact(1.0, None, None, n_s, "force", other=name) for name, n_s in contacts)
    return make_run(ending, impacts=impacts, collisions=len(impacts), settings=settings, **fields)


def money(*runs):
    return summarise(runs).itemised


def runs_of(row):
    """100 runs with a published row's shares."""
    things = ("mailbox", "trash_bin", "building_glass", "bollard")
    names = [name for name in things for _ in range(round(100 * row[name]))]
    names += ["wall"] * (round(100 * row["assist"]) - len(names))
    extra = {"pedestrian_cost": row["injury_usd"]}
    common = {
        "mean_power_w": 1000 * row["power_kw"],
        "energy_source": "mechanical",
        "extra": extra,
        "settings": RULES
        | {
            "cost.lidar": 3000 * row["lidar"],
            "cost.gps": 2000 * row["gps"],
            "cost.collection_hours": 65.63 * row["learned"],
        },
    }
    spoiled = common | {"extra": extra | {"spoiled": True}}
    return (
        [hit((f"{name}_3::link::collision", 200.0), **common) for name in names]
        + [hit(**common) for _ in range(round(100 * row["sla"]))]
        + [hit(**spoiled) for _ in range(round(100 * row["spoiled"]))]
        + [hit(ending="timeout", **common) for _ in range(round(100 * row["timeout"]))]
    )


@pytest.mark.parametrize("name", ROWS)
def test_the_published_rows(public_data, name):
    cases = json.loads((public_data / "costnav_cases.json").read_text())["cases"]
    (case,) = (case for case in cases if case["id"] == f"v2_{name}")
    runs = runs_of(case["inputs"])
    found = summarise(runs).headline
    flat = money(*(score(run, {"cost.flat_fee": True}) for run in runs))
    ours = {
        "capex": found.hardware + found.training,
        "electricity": found.energy,
        "service": found.service,
        "property": found.property,
        "repair": found.maintenance,
        "opex": found.cost_per_run,
        "margin_flat_fee": flat.profit_per_run,
        "margin_fee_times_sla": found.profit_per_run,
        "break_even_runs": found.break_even_runs,
    }
    assert (len(runs), found.missing) == (100, ())
    for key, output in case["outputs"].items():
        assert ours[key] == approx(output["recomputed"], abs=1e-6), key
        if output["reproduces"]:
            assert ours[key] == approx(output["published"], abs=output["abs_tol"]), key


@pytest.mark.parametrize(("delta_v", "cost"), [(1, 31.24), (2, 36.94), (5, 63.93), (30, 214.99)])
def test_injury(delta_v, cost):
    assert injury_cost(delta_v, Settings().cost) == approx(cost, abs=0.005)


def test_contacts_are_priced_by_class_and_light_ones_are_free():
    person = "person_1::link::collision"
    found = money(
        hit((person, 50.0), (person, 100.0), (person, 49.0), ("bollard", 100.0), ("bollard", 99.0))
    )
    assert found.pedestrian == approx(31.24 + 36.94, abs=0.01)
    assert (found.property, found.contacts) == (65, {"person": 3, "bollard": 2})
    assert (found.maintenance, found.service) == approx((8000 / 18250 * 75, 3.49))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("actor2::link", "person"),
        ("StandingPerson", "person"),
        ("tractor::link", "other"),
        ("personal_locker", "other"),
        ("Mail_Box_01", "mailbox"),
        ("aws_TrashCanC_01::link", "trash"),
        ("shop::glass::collision", "glass"),
        (None, "unnamed"),
    ],
)
def test_names_fit_by_whole_words(name, kind):
    assert classify(name, Settings().cost)[0] == kind


def test_patterns_and_prices_are_settings():
    rules = RULES | {"cost.people": "visitor", "cost.property_prices": "shelf*=12.5,cart=3"}
    found = money(hit(("Visitor", 50.0), ("shelfA", 100.0), ("bollard", 100.0), settings=rules))
    assert (found.pedestrian, found.property) == approx((31.24, 12.5), abs=0.005)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("cost.property_prices", "bollard"),
        ("cost.property_prices", "bollard=much"),
        ("cost.injury_prices", "1,-2"),
        ("cost.injury_prices", "1,2,3,4,5,6,7,8"),
    ],
)
def test_a_bad_price_list_is_refused(key, value):
    with pytest.raises(SettingsError, match=key):
        Settings().updated({key: value})


def test_a_light_hit_says_nothing_of_a_heavy_one_with_no_name():
    found = money(hit((None, 10.0)), hit((None, 500.0)))
    assert found.missing == ("pedestrian", "property")
    assert money(hit((None, 10.0))).missing == ()


def test_injury_needs_the_mass():
    assert money(hit(("person", 60.0), settings={})).missing == ("pedestrian",)


def test_assistance_comes_from_summed_impulse_tilt_or_the_sender():
    needed = [
        hit(("wall", 100.0), ("wall", 77.8)),
        hit(extra={"tilt_rad": -0.6}),
        hit(extra={"assisted": True}),
    ]
    spared = [hit(("wall", 177.0)), hit(("wall", 900.0), extra={"assisted": False})]
    assert (money(*needed).assistance_rate, money(*spared).assistance_rate) == (1, 0)


@pytest.mark.parametrize(
    ("contacts", "n_s", "assisted", "in_doubt"),
    [
        (4, 180, None, True),
        (2, 200, 1, True),
        (4, 400, 1, False),
        (1, 180, 1, False),
        (4, 170, 0, False),
    ],
)
def test_a_sum_of_contacts_that_may_all_be_light(contacts, n_s, assisted, in_doubt):
    summary = summarise([make_run(collisions=contacts, impulse_n_s=n_s, settings=RULES)])
    assert summary.itemised.assistance_rate == assisted
    assert ("maintenance" in summary.itemised.missing) is (assisted is None)
    assert any("assistance is in doubt" in text for text in summary.warnings) is in_doubt


def test_light_contacts_are_dropped_before_assistance_is_summed():
    touched = summarise([hit(*[("wall", 45.0)] * 4, energy_wh=0.0)])
    assert (touched.itemised.cost_per_run, touched.itemised.assistance_rate) == (0, 0)
    assert any("1 of 1 runs with a hit stay under" in warning for warning in touched.warnings)
    assert money(hit(("wall", 170.0), ("wall", 49.0))).assistance_rate == 0
    assert money(hit(*[("wall", 50.0)] * 4, energy_wh=0.0)).cost_per_run == approx(36.37, abs=0.005)


@pytest.mark.parametrize(
    ("rules", "warned"),
    [
        ({}, False),
        ({"robot.mass_kg": 200}, True),
        ({"robot.mass_kg": 200, "cost.injury_scale": 0.04}, False),
    ],
)
def test_the_injury_scale_is_said_to_be_for_50_kg(rules, warned):
    warnings = summarise([hit(("person", 100.0), settings=RULES | rules)]).warnings
    assert any("is for a robot of 50 kg" in warning for warning in warnings) is warned


def test_a_fee_is_refunded_once():
    assert money(hit(ending="timeout", extra={"assisted": True})).service == 3.49


def test_spoilage_is_a_setting_that_a_run_overrules():
    rules = RULES | {"cost.spoiled_share": 0.1}
    assert money(hit(settings=rules)).service == approx(3.193)
    assert money(hit(settings=rules, extra={"spoiled": False})).service == 0
    spoiled = money(hit(settings=rules, extra={"spoiled": True}))
    assert (spoiled.service, spoiled.revenue) == (31.93, 0)


def test_an_unreadable_input_is_flagged():
    warnings = summarise([hit(extra={"spoiled": "perhaps"})]).warnings
    assert any(warning.startswith("extra.spoiled is left out") for warning in warnings)


def test_battery_power_is_not_converted_and_set_prices_replace_the_models_own():
    assert money(hit()).energy == approx(0.2704 * 0.060 * 0.3667)
    rules = RULES | {"cost.hardware": 1000, "cost.electricity_per_kwh": 1, "cost.billed_hours": 2}
    found = money(hit(settings=rules | {"cost.collection_hours": 10}))
    assert (found.energy, found.break_even_runs) == approx((0.12, 1330 / 3.37))
