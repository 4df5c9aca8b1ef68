"""One run, opened from the report in real Chromium."""

import io

import numpy as np
import pytest
from PIL import Image

from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.report import write_report
from support.explained import event
from support.pages import ROOM, centre, held_run
from support.runs import RUNNING_PRICES, make_run

ID = "0123456789abcdef" * 2
ODD_ID = "a&b=c#d/é %20+?"
TRACK = {"frame": "map", "start": (0.0, 0.0), "track": ((0.0, 0.0), (5.0, 1.0))}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    corner = {
        "time_s": (0.0, 24.0),
        **{"x": (0.0, 8.0), "y": (0.0, 4.0), "speed_m_s": (0.5, 0.5)},
    }
    utm = (500_000.0, 5_400_000.0)
    runs = [
        held_run(id=ID, settings=RUNNING_PRICES, warnings=("the battery was silent",)),
        held_run(id=ODD_ID, timeline=corner),
        make_run(id="old", **TRACK),
        score(Run(id="row", outcome=Outcome.ABORTED, started_at=make_run().started_at)),
        make_run(id="odom", **TRACK | {"frame": "odom"}),
        make_run(id="utm", frame="utm", start=utm, track=(utm, (utm[0] + 0.05, utm[1] + 3))),
        held_run(*(event("slow", (i / 100, i % 5), 0.01) for i in range(600)), id="busy"),
        held_run(id="moved", map_id="an earlier map", warnings=("/a_topic " * 100 + "is needed",)),
    ]
    write_report(runs, path := tmp_path_factory.mktemp("report") / "report.html", grid=ROOM)
    return path


def opened(visit, report, run_id, width=1280):
    page = visit(report, width, f"#run={run_id}")
    page.wait_for_selector("#run h2")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


def slide(page, time_s):
    page.get_by_role("slider").fill(str(time_s))
    return page.inner_text(".run-time output")


@pytest.mark.parametrize("width", [1280, 360])
def test_its_link_shows_all_that_is_known_of_a_run(visit, report, width):
    page = opened(visit, report, ID, width)
    assert page.title() == "Run 1 · Navigation report"
    assert "30.0 s, against an ideal 20.0." in (words := page.inner_text(".explanation"))
    assert "Lost 4.0 s standing still at (8.0, 0.0): held or stuck (16.0 s in)." in words
    assert page.locator(".time-split li").all_inner_texts()[:2] == [
        "Ideal 20.0 s 66.7%",
        "Detour 4.0 s 13.3%",
    ]
    bill = dict(row.split("\t") for row in page.locator(".bill tr").all_inner_texts())
    assert (bill["Energy"], bill["Upkeep"], bill["Revenue"]) == ("0.006", "0.025", "3.49")
    assert "The battery was silent." in page.inner_text(".run-view .notes")
    drawn = page.locator(".run-view .map")
    assert [drawn.locator(part).count() for part in ("image", ".optimal", ".event")] == [1, 1, 1]
    fast, slower = (drawn.locator(f".speed.s{band}").bounding_box() for band in (4, 3))
    assert fast["width"] > 4 * fast["height"] and slower["height"] > 3 * slower["width"]
    assert centre(drawn.locator(".speed.s0")) == pytest.approx(
        centre(drawn.locator(".event")), abs=2
    )
    assert page.locator(".series").count() == 2


def test_the_slider_moves_the_robot(visit, report):
    page = opened(visit, report, ID[:8])
    robot, start, goal = (page.locator(f".run-map .map {n}") for n in (".robot", ".start", ".goal"))
    across = centre(goal) - centre(start)
    assert slide(page, 8) == "8.0 s · at (4.0, 0.0) · 0.50 m/s · clearance 0.90 m"
    assert centre(robot) - centre(start) == pytest.approx(across * (0.5, 0), abs=1)
    page.get_by_role("slider").press("End")
    assert centre(robot) == pytest.approx(centre(goal), abs=1)
    page.get_by_role("button", name="Move the robot to event 1").press("Enter")
    assert (
        page.inner_text("output") == "16.0 s · at (8.0, 0.0) · 0.00 m/s · clearance 0.40 m · stop"
    )
    page.locator(".series.speed svg").click()
    assert page.inner_text("output").startswith("15.0 s")


def test_between_sparse_samples_the_robot_keeps_to_its_track(visit, report):
    page = visit(report)
    page.locator("#run-table").get_by_role("link", name="2").click()
    assert ODD_ID in page.inner_text(".run-view .about")
    page.reload()
    assert slide(page, 16) == "16.0 s · at (8.0, 0.0) · 0.50 m/s · stop"  # not (5.3, 2.7)
    assert "Clearance, m: unknown." in page.inner_text(".run-time")


def test_what_a_run_lacks_is_said_and_not_made_up(visit, report):
    def text_of(run_id):
        page.goto(f"{report.as_uri()}#run={run_id}")
        page.locator("#run").get_by_text(run_id).first.wait_for()
        return page.inner_text("#run")

    page = visit(report)
    assert "its speed was not recorded" in text_of("old")
    assert page.get_by_role("slider").count() == 0
    assert "not in a map's frame" in text_of("odom")
    assert page.locator(".run-view image").count() == 0
    assert "holds no positions" in text_of("row")
    assert "Cost\tunknown" in page.inner_text(".bill")
    assert "Profit\tunknown" in page.inner_text(".bill")
    text_of("utm")
    ends = page.locator(".run-map .map .driven").get_attribute("d")[1:].replace(",", " ").split()
    (x, y), (to_x, to_y) = np.reshape(list(map(float, ends)), (2, 2))
    assert (to_x - x) / (y - to_y) == pytest.approx(0.05 / 3, rel=0.05)
    assert "It ran on another map" in text_of("moved")
    assert "/a_topic " * 100 in page.inner_text(".run-view .card.notes")
    assert "more events" in text_of("busy")
    assert "does not hold that run" in text_of("nobody")
    page.get_by_role("link", name="Back to the report").click()
    page.wait_for_selector("#run-table")


def test_by_keyboard_a_run_opens_steps_on_and_gives_the_focus_back(visit, report):
    page = visit(report)
    link = page.locator("#run-table").get_by_role("link", name="3")
    link.focus()
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    page.locator("h2:focus", has_text="Run 3").wait_for()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    page.locator("#run h2", has_text="Run 4").wait_for()
    page.keyboard.press("Escape")
    page.locator("#run-table a:focus", has_text="3").wait_for()
    assert page.evaluate("scrollY") == top > 0


def test_in_dark_mode_no_card_or_picture_stays_white(visit, report):
    for fragment, part in (("", "#trends"), ("", "#losses"), (f"#run={ID}", ".run-view")):
        page = visit(report, fragment=fragment)
        page.emulate_media(color_scheme="dark")
        shot = Image.open(io.BytesIO(page.locator(part).screenshot())).convert("L")
        assert np.mean(np.array(shot) > 128) < 0.1
