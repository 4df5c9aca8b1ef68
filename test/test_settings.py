from pathlib import Path

import pytest

from navmetrics_ros.config import load_settings, shipped
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.launching.evaluator import evaluator_setup, full_namespace
from navmetrics_ros.launching.planner import planner_parameters
from support.settings_page import page


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "params.yaml").write_text(text)
        return tmp_path / "params.yaml"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "label: 1.10\ncost:\n  shock_coefficient: 2e-5\nreference: {sources: [map]}",
        "Label: '1.10'\nCost.Shock_Coefficient: 0.00002\nreference.sources: Map",
        "/**:\n ros__parameters: {label: 1.10, use_sim_time: true, cost.shock_coefficient: 2e-5}\n"
        "r1:\n navmetrics:\n  ros__parameters: {reference.sources: [map]}",
    ],
)
def test_a_file_in_any_of_its_forms(written, text):
    assert load_settings(config=written(text)).given == {
        "label": "1.10",
        "cost.shock_coefficient": 2e-5,
        "reference.sources": ("map",),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run: {timeout: 5}", "the nearest is run.timeout_s"),
        ("robot.radius_m: 0,22", "decimal point"),
        ("robot.radius_m: .nan", "must be a number"),
        ("run.recent: 2.5", "whole number"),
        ("run.collision_fails: maybe", "true or false"),
        ("reference.sources: [astar]", "nav2, map, plan, straight"),
        ("robot.profile: r2d2", "there are: create3"),
        ("label: [", "not valid YAML"),
        ("label: a\nrun: {recent: 1\nb: c", "line 3, column 2: .* from line 2, expected ','"),
        ("run:\n\trecent: 1", "line 2 has a tab"),
        ("label:\u00a0a\nrun: {}", "line 1 has a no-break space"),
        ("label: a\0", "not UTF-8 text, or holds a control character"),
        ("- a", "key: value"),
        ("a: &a {b: *a}", "recursive"),
        ("label: a\nlabel: b", "twice"),
        ("a: &a [b]\n*a : c", "a key must be a single value"),
    ],
)
def test_a_wrong_file_names_the_cause(written, text, cause):
    with pytest.raises(SettingsError, match=cause):
        load_settings(config=written(text))


def test_set_outranks_the_file_which_outranks_the_profile(written):
    path = written("robot: {mass_kg: 3}\nlabel: a")
    settings = load_settings(config=path, robot="Neato", overrides={"label": "b"})
    assert (settings.label, settings.robot.mass_kg, settings.robot.radius_m) == ("b", 3, 0.17)
    assert settings.robot.assumed == ("robot.radius_m",)


def test_the_shipped_params_file_holds_the_defaults():
    given = load_settings(config=shipped("navmetrics.yaml")).given
    assert given == {key: Settings().value(key) for key in given}


def test_the_settings_page_is_the_schema():
    written = (Path(__file__).parent.parent / "docs" / "settings.md").read_text(encoding="utf-8")
    assert written == page(), "run: python test/support/settings_page.py > docs/settings.md"


def test_a_launch_takes_its_own_robots_part_of_a_shared_params_file(written):
    path = written(
        "/**: {ros__parameters: {use_sim_time: true, bond_timeout: 4}}\n"
        "amcl: {ros__parameters: {alpha1: 0.2}}\n"
        "/a/navmetrics: {ros__parameters: {robot.radius_m: 0.3}}\n"
        "/b/navmetrics: {ros__parameters: {robot.radius_m: 0.5}}\n"
    )
    settings, sim_time = evaluator_setup({"params_file": str(path)}, "/a")
    assert (settings.given, sim_time) == ({"robot.radius_m": 0.3}, True)
    with pytest.raises(SettingsError, match="several robots"):
        load_settings(config=path)


@pytest.mark.parametrize("namespace", ["", "/a", "/site/a"])
@pytest.mark.parametrize("section", ["/**/navmetrics", "/**", "navmetrics"])
def test_a_launch_takes_a_section_for_any_robot_with_or_without_a_namespace(
    written, section, namespace
):
    path = written(
        f"{section}: {{ros__parameters: {{use_sim_time: true, cost.hardware: 2000}}}}\n"
        "/b/navmetrics: {ros__parameters: {robot.radius_m: 0.5}}\n"
    )
    settings, sim_time = evaluator_setup({"params_file": str(path)}, namespace)
    assert (settings.given, sim_time) == ({"cost.hardware": 2000}, True)


@pytest.mark.parametrize(
    ("pushed", "own", "full"),
    [("", "", ""), ("", "a", "/a"), ("/a", "", "/a"), ("/a", "a", "/a"), ("/a", "b", "/a/b")],
)
def test_the_namespace_inside_a_parent_launch_file(pushed, own, full):
    assert full_namespace(pushed, own) == full


def test_the_planner_plugin_is_named_as_each_distro_names_it(monkeypatch):
    for distro, separator in (("humble", "/"), ("jazzy", "::")):
        monkeypatch.setenv("ROS_DISTRO", distro)
        plugin = planner_parameters(Settings(), "")["GridBased"]["plugin"]
        assert plugin == f"nav2_theta_star_planner{separator}ThetaStarPlanner"


@pytest.mark.parametrize(
    "text",
    [
        "injury_prices: 380, 8,487, 60,464",
        "injury_prices: [380, 8,487.50]",
        "injury_prices: 380,8,487",
        "injury_prices: [1,000]",
        "injury_prices: 380,5",
        "property_prices: [glass=1,200, bollard=65]",
        "property_prices: glass=1,200",
        "{fee: 3,49}",
    ],
)
def test_a_comma_that_may_be_inside_a_price_is_named(written, text):
    with pytest.raises(SettingsError, match="comma"):
        load_settings(config=written(f"cost:\n  {text}"))


@pytest.mark.parametrize(
    "text", ["380,8487,0", "380, 8487, 0", "[380,8487,0]", "['380','8487', 0]", "[380,\n 8487, 0]"]
)
def test_a_list_of_prices(written, text):
    prices = load_settings(config=written(f"cost.injury_prices: {text}")).cost
    assert prices.price_by_injury == (380, 8487, 0)
