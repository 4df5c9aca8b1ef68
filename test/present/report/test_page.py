"""The page in real Chromium."""

import base64
import random
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from navmetrics_ros.core.run import Impact, Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.report import Side
from support.pages import ROOM, column
from support.runs import make_run

PATHS = {"frame": "map", "track": ((0, 0), (5, 1), (10, 0)), "optimal_path": ((0, 0), (10, 0))}
ODD = '</script><img src=x onerror="document.title=1">$\\frac{$ 機器人 &amp;'


def published_runs(**settings):
    """CostNav's example: 43 arrive, 54 collide, 3 time out, at 501.7 N·s and 551.7 W."""
    same = {"energy_wh": None, "mean_power_w": 551.7, "settings": settings, **PATHS}
    return [
        *(make_run(**same) for _ in range(43)),
        *(make_run(impulse=501.7 / 0.54, **same) for _ in range(54)),
        *(make_run("timeout", end=(7.0, 3.0), **same) for _ in range(3)),
    ]


@pytest.mark.parametrize("width", [1280, 360])
def test_the_first_screen_has_the_published_figures(show, width):
    page = show(published_runs(**{"cost.model": "costnav"}), width, grid=ROOM)
    expected = {
        "spl": ["0.430"],
        "success_rate": ["43.0%", "33.7% to 52.8%"],
        "sla_compliance": ["43.0%"],
        "cost_per_run": ["31.51"],
        "profit_per_run": ["−30.01"],
    }
    for key, texts in expected.items():
        tile = page.locator(f"#{key}")
        assert all(text in tile.inner_text() for text in [*texts, "100 runs"])
        assert tile.locator(".value").bounding_box()["y"] < 720
    assert "strongest lever on profit is collisions" in page.inner_text(".lead")
    assert "never pays for itself" in page.inner_text("#break-even")
    assert "zero at 0.044 times" in page.inner_text("#shock")  # (1.5007 − 0.11034) / 31.39669
    assert "energy and wear only" in page.inner_text("#cost_per_run")
    assert "58.14" not in page.inner_text("#cost-lines")
    page.get_by_text("The other models", exact=True).click()
    assert "58.14" in page.inner_text("#cost-lines")
    assert "one hour" in page.inner_text("#limits")
    spots = page.locator("#map ol li").all_inner_texts()
    assert spots == ["54 collisions\nnear x 1.0, y 0.0 m", "3 failures\nnear x 7.0, y 3.0 m"]
    assert page.locator("#worst svg image").count() == 6
    assert "timeout" in page.locator("#worst .tag").all_inner_texts()


def test_the_table_sorts_by_value_with_unknowns_last_and_filters(show):
    page = show([make_run(duration_s=s, robot=f"r{s}") for s in (9.0, None, 100.0, 20.0)])
    for expected in (["9.0", "20.0", "100.0", "–"], ["100.0", "20.0", "9.0", "–"]):
        page.get_by_role("button", name="Time, s").click()
        assert column(page, "Time, s") == expected
    page.fill("#filter", "R20.0")
    assert column(page, "run") == ["4"]


@pytest.mark.parametrize("width", [1280, 360])
def test_names_stay_text_in_the_page_and_its_charts(show, width):
    def side(path_m):
        return [
            make_run(
                label=label,
                robot=ODD + "x" * 1500,
                scenario=f"$a_{i}$" + ODD,
                path_length_m=path_m + i,
                impacts=(Impact(1.0, (1.0, 0.0), other=ODD),) * (i == 0),
                collisions=int(i == 0),
                warnings=(ODD,),
                settings={"cost.currency": "$<b>$"},
                **PATHS | {"frame": ODD},
            )
            for i, label in enumerate([ODD, "$x^2$", "_hidden\x07"])
        ]

    a, b = side(10.0), side(12.0)
    page = show(a + b, width, title=ODD, sides=[Side(ODD, a), Side(ODD, b)], sources=[ODD])
    assert page.title() == page.inner_text("h1") == ODD
    assert page.locator("#run-table").get_by_text(ODD, exact=True).count() == 2
    page.locator("#run-table a").first.click()
    assert ODD in page.inner_text(".run-view .notes")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("img[onerror]").count() == 0
    page.go_back()
    page.wait_for_selector("#comparison")
    url = page.get_by_alt_text("SPL on B against A").get_attribute("src")
    svg = ElementTree.fromstring(base64.b64decode(url.partition(",")[2]))
    assert {"$x^2$", "_hidden�"} <= {text.strip() for text in svg.itertext()}
    assert "Paired by scenario" in page.inner_text("#comparison")


def test_no_runs(show):
    page = show([], sides=[Side("a", []), Side("b", [])])
    assert "no runs" in page.inner_text(".lead")
    assert page.locator(".tile").count() == 0


def test_one_run_that_never_moved(show):
    still = {"optimal": 0.0, "path_length_m": 0.0, "duration_s": 0.0, "energy_wh": 0.0}
    page = show([make_run(start=(1.0, 1.0), goal=(1.0, 1.0), **still)], grid=ROOM)
    assert page.inner_text("#spl .value") == "1.000"
    assert "20.7% to 100.0%" in page.inner_text("#success_rate")
    assert "No interval" in page.inner_text("#cost_per_run")


def test_only_unscored_runs(show):
    page = show([make_run("no_goal", **PATHS)])
    assert "No run is scored" in page.inner_text(".lead")
    assert page.locator("#map svg.map path.unscored").count() == 1


def test_what_was_not_measured_is_not_shown_as_zero(show):
    rows = [score(Run(id=word, outcome=Outcome(word))) for word in ("arrived", "collision")]
    page = show(rows)
    for key in ("spl", "cost_per_run", "profit_per_run"):
        assert page.inner_text(f"#{key} .value") == "unknown"
    assert "Cost" not in page.inner_text("#trends")
    assert "no positions" in page.inner_text("#map")

    page = show([make_run(collisions=None), make_run(collisions=None)])
    assert "incomplete" in page.inner_text("#cost_per_run")
    assert "Collisions are unknown for 2 of 2" in page.inner_text("#notes")


def test_the_costnav_models_are_folded_away_unless_chosen(show):
    money = show(published_runs()).inner_text("#money")
    assert "costnav" not in money and "itemised" not in money


def test_more_runs_than_fit_stay_under_10_mb_and_each_listed_one_opens(show, tmp_path):
    """Tracks of noise do not compress. benchmarks/history.py has a million runs."""
    chance, kinds = random.Random(0), published_runs()

    def noise():
        return tuple((chance.uniform(0, 10), chance.uniform(-4, 4)) for _ in range(300))

    tracks = [noise() for _ in range(101)]
    runs = [
        replace(kinds[i % 100], id=f"{i:032x}", track=tracks[i % 101], optimal_path=tracks[i % 97])
        for i in range(4000)
    ]
    page = show(runs, grid=ROOM)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert "1,720 of 4,000 runs arrived" in page.inner_text(".lead")
    assert "2,160 collisions" in page.inner_text("#map")
    held = re.search(r"hold ([\d,]+) of the 4,000 runs", page.inner_text("#runs"))[1]
    page.click("#forward")
    assert page.inner_text("#position") == f"21–40 of {held}"
    page.select_option("[name=outcome]", "timeout")  # they lost least, and so came last
    page.locator("#run-table a").last.click()
    assert "Ran out of time" in page.inner_text(".run-view h2")
    assert page.locator(".run-view .map path.driven").count() == 1
