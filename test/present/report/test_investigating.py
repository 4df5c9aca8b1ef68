"""From a bad number in the report to the runs behind it, in real Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest

from navmetrics_ros.core.run import Impact
from navmetrics_ros.report import Side, write_report
from navmetrics_ros.store.sqlite import Store
from support.explained import event, explained_run
from support.needs import need
from support.pages import ROOM, column, held_run
from support.runs import RUNNING_PRICES, make_run

LONG = "mppi_with_a_footprint_and_" + "very_" * 20 + "long_horizon_"
VIOLET = (0x7A, 0x52, 0xB3)


def hit(other, impulse_n_s):
    return {"impacts": (Impact(1.0, (2.0, 0.0), 0.5, impulse_n_s, "force", other=other),)}


def fleet_run(number):
    """Of 400, every 10th is held, every 50th gives up, and the 7th and the 207th hit a shelf."""
    fields = {
        **{"id": f"{number * 7919:032x}"[::-1], "scenario": f"s{number % 20}"},
        **{"robot": f"r{number % 12}", "tags": {"site": "north wing" if number < 5 else "south"}},
        **{"settings": RUNNING_PRICES, "map_id": ROOM.id, "start": (0.0, 0.0)},
    }
    if number % 200 == 7:
        return explained_run(collisions=1, **hit("shelf_3::link", 9.0), **fields)
    if number % 50 == 25:
        blocked = event("blocked", (4.0, 3.0), 1.0, "the planner failed")
        return explained_run(blocked, ending="aborted", end=(4.0, 3.0), **fields)
    if number == 33:
        return explained_run(event("blocked", (1.0, 3.0), 0.5, "the planner failed"), **fields)
    return explained_run(**fields) if number % 10 else held_run(**fields)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report([fleet_run(number) for number in range(1, 401)], path, grid=ROOM)
    return path


def numbers(page):
    return list(map(int, column(page, "run")))


def test_it_leads_with_the_split_and_its_worst_places_lead_to_their_runs(visit, report):
    page = visit(report)
    assert page.locator("#time-split").bounding_box()["y"] < 720
    assert "Ideal 8,000.0 s 66.7%" in page.inner_text("#time-split")
    assert "Upkeep 0.025 $" in page.inner_text("#money-split").replace("\xa0", " ")
    assert "Time to arrive, s" in page.inner_text("#trends")
    assert page.locator(".lost-time").count() == page.locator("#map .place").count() == 1
    stop = page.get_by_role("link", name="Stop at (8.0, 0.0), in 40 runs")
    assert "160.0 s" in stop.locator("..").inner_text().replace("\xa0", " ")
    stop.click()
    page.get_by_text("1–20 of 40").wait_for()
    assert numbers(page) == list(range(10, 201, 10))
    page.go_back()
    page.get_by_text("1–20 of 400").wait_for()
    page.get_by_role("link", name="Blocked at (4.0, 3.0)").click()
    page.get_by_text("1–8 of 8").wait_for()
    assert numbers(page) == list(range(25, 400, 50))  # and not run 33, blocked elsewhere
    page.go_back()
    page.locator(".places").get_by_role("link", name="Run 33").click()
    assert "blocked at (1.0, 3.0)" in page.inner_text(".explanation")


def test_a_search_finds_just_what_was_asked_for(visit, report):
    page = visit(report)
    for typed, expected in {
        "failed": sorted([7, 207, *range(25, 400, 50)]),
        "17": [17],
        "run #207": [207],
        "shelf": [7, 207],
        "s1": list(range(1, 400, 20)),
        "S1 robot=r1": list(range(1, 400, 60)),
        "north wing": [1, 2, 3, 4],
        "site = north wing": [1, 2, 3, 4],
        "north wing r2": [2],
        "arrived site=north wing r3": [3],
        "blocked arrived": [33],
        "scenario=s": [],
        "401": [],
    }.items():
        page.fill("#filter", typed)
        assert numbers(page) == expected, typed


def test_filters_order_and_page_survive_back_and_a_reload(visit, report):
    page = visit(report)
    page.select_option("[name=outcome]", "failed")
    page.select_option("[name=event]", "blocked")
    page.select_option("[name=tag]", "site=south")
    page.select_option("[name=robot]", "r1")
    page.get_by_role("button", name="Run", exact=True).click()
    assert numbers(page) == [325, 25]
    page.locator("#run-table a").first.click()
    page.get_by_role("link", name="Next run").click()
    page.locator("#run h2", has_text="Run 25").wait_for()
    page.reload()
    page.locator("#run h2", has_text="Run 25").wait_for()
    sections = (page.get_by_role("link", name=name).click for name in ("Worst runs", "All runs"))
    for step in (page.go_back, *sections, page.reload):
        step()
        page.wait_for_selector("#run-table")
        assert (numbers(page), page.input_value("[name=robot]")) == ([325, 25], "r1")
    page.click("#clear")
    page.click("#forward")
    page.goto("about:blank")
    page.go_back()
    assert page.inner_text("#position") == "21–40 of 400"


def test_on_a4_nothing_is_lost(visit, report):
    try:
        import pypdfium2
    except ImportError:
        need(False, "needs the Python package pypdfium2")
    page = visit(report)
    sheets = list(pypdfium2.PdfDocument(page.pdf(format="A4")))
    texts = [sheet.get_textpage().get_text_bounded() for sheet in sheets]
    whole = re.sub(r"\s+", "", "".join(texts))
    assert "1–400of400" in whole
    assert all(fleet_run(number).id[:8] in whole for number in range(1, 401))  # the last column
    assert len(sheets) < 25 and "Scenario" in texts[-1]  # each sheet has the headings
    assert whole.count("Whperkm") >= 3  # a figure, and the last column of both tables of groups
    paths = next(s for s, text in zip(sheets, texts, strict=True) if "Where trouble" in text)
    pixels = paths.render(scale=2).to_numpy()[..., 2::-1].astype(int)
    rows = np.flatnonzero((np.abs(pixels - VIOLET).max(axis=2) < 45).sum(axis=1) > 5)
    assert (np.diff(rows) > 1).sum() >= 1  # the failures' mark, apart from that of the key
    assert len(numbers(page)) == 20


def test_collisions_in_a_csv_are_marked_where_they_ended(cli, visit, tmp_path):
    rows = [f"collision,0,0,{5 + i / 50},2" for i in range(3)] + [
        "success,0,0,9,4",
        "collision,0,0,,",
    ]
    (table := tmp_path / "runs.csv").write_text(
        "\n".join(["outcome,start_x,start_y,end_x,end_y", *rows])
    )
    cli("report", table, "-o", path := tmp_path / "r.html")
    page = visit(path)
    assert page.locator("#map svg.map path.hit").get_attribute("d").count("M") == 3
    assert page.inner_text("#map ol") == "3 collisions\nnear x 5.0, y 2.0 m"
    assert "Not marked: 1 collision with no position" in page.inner_text("#map")
    assert "Collision at (5.0, 2.0), in 3 runs" in page.inner_text(".places")
    assert cli.json("explain", table)["places"][0]["position"] == [5.02, 2.0]


def test_one_set_of_ids_under_two_labels_shows_both_sides_apart(cli, visit, tmp_path):
    for label, late_s in (("a", 0.0), ("b", 20.0)):
        delay = [event("recovery", (3.0, 0.0), late_s, "spin")] * bool(late_s)
        runs = [
            held_run(*delay, id=f"g{i}", label=label, scenario=f"s{i}", recovery=late_s + i / 10)
            for i in range(12)
        ]
        with Store(tmp_path / f"{label}.db", create=True) as store:
            store.save(runs, [ROOM])
    path = tmp_path / "r.html"
    assert "runs: 24" in cli("report", tmp_path / "a.db", tmp_path / "b.db", "-o", path)
    page = visit(path)
    lead = page.locator("main p").first.inner_text()
    assert lead.startswith("B is worse in time to arrive")
    assert not re.search(r"\b24 (scored )?runs", page.inner_text("body"))
    for letter, places in (("a", ["Stop"]), ("b", ["Recovery", "Stop"])):
        side = page.locator(f"#losses .side-{letter}")
        assert side.locator("h3").first.inner_text() == f"{letter.upper()} {letter}.db"
        assert side.locator(".places b").all_inner_texts() == places
        assert "12 runs" in page.inner_text(f"#map .side-{letter}")
        assert "12 of 12 runs arrived" in page.inner_text(f"#headline .side-{letter}")
    page.fill("#filter", "1")
    assert (column(page, "side"), column(page, "Time, s")) == (["A", "B"], ["30.0", "50.0"])
    page.locator("#run-table a").last.click()
    assert page.inner_text(".explanation .first").startswith("50.0 s")
    assert page.url.endswith("#run=g0&side=B")


def test_tags_and_columns_are_offered_by_the_names_that_where_takes(show):
    page = show([make_run(tags={"Release": "v2"}, extra={"Floor Name": "x", "day": "Mon"})])
    offered = page.locator("[name=tag] option").all_inner_texts()
    assert offered == ["Any tag", "extra.day=Mon", "floor_name=x", "release=v2"]


def test_runs_of_neither_side_are_not_lost(show):
    a, b, other = ([make_run(), make_run()] for _ in range(3))
    page = show(a + b + other, sides=[Side("a", a), Side("b", b)])
    assert sorted(column(page, "side")) == ["A", "A", "B", "B", "Other", "Other"]


def test_the_worst_runs_are_those_that_lost_most(show):
    lenient = {"settings": {"run.collision_fails": False}}
    runs = [
        *(make_run(**lenient) for _ in range(8)),
        make_run(path_length_m=13.0, **lenient),
        held_run(path_length_m=10.0, **lenient),
        make_run("aborted", **lenient),
        make_run(collisions=1, **hit("person", 400.0), **lenient),
        make_run("preempted", collisions=1, **hit("cart", 10.0), **lenient),
        make_run(collisions=1, excluded="a test", **hit("dummy", 900.0), **lenient),
    ]
    assert (runs[9].spl, runs[11].spl) == (1.0, 1.0)
    page = show(runs)
    assert page.locator("#worst h3 a").all_inner_texts() == [
        f"Run {n}" for n in (12, 11, 13, 10, 9)
    ]
    first, second = page.locator("#worst article").all_inner_texts()[:2]
    assert "Arrived, but hit person" in first and "46.36" in first  # 400 × 1e-5 × 11,589
    assert "3.49" in second
    assert page.inner_text("#map ol").startswith("2 collisions")  # the excluded one is none
    page.locator("#troubles").get_by_role("link", name="Collision").click()
    page.get_by_text("1–2 of 2").wait_for()


def test_a_tables_own_ids_and_jobs_find_their_runs(cli, visit, tmp_path):
    (table := tmp_path / "runs.csv").write_text("id,job,success\n1017,j1,1\n10170,j10,0\n")
    cli("report", table, "-o", path := tmp_path / "r.html")
    page = visit(path, fragment="#run=1017")
    page.locator("#run h2", has_text="Run 1").wait_for()
    page.keyboard.press("Escape")
    for typed in ("1017", "id=1017", "j1", "job=j1"):
        page.fill("#filter", typed)
        assert numbers(page) == [1], typed


@pytest.mark.parametrize("width", [1280, 360])
def test_long_labels_that_differ_at_the_end_are_told_apart(show, width):
    labels = [LONG + "56", LONG + "64", LONG * 3 + "56", LONG * 3 + "64"]
    page = show([replace(make_run(), label=label) for label in labels], width)
    for cells in (page.locator("#by-label tbody th"), page.locator("td[data-name=label]")):
        assert sorted(text[-2:] for text in cells.all_inner_texts()) == ["56", "56", "64", "64"]
        assert cells.evaluate_all("all => all.every(cell => cell.scrollWidth <= cell.clientWidth)")
    assert page.locator("[name=label] option").count() == 5
