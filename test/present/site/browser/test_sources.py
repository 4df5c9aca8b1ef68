"""From the fleet's page to a run on its map, on each kind of source."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from support.fake_nav2 import Robot
from support.fleet import by_robot, eventually, fill, get, history, serving
from support.graph import until
from support.postgres import free_port
from support.runs import room
from support.site_pages import ODD, becomes, column, drawn, drawn_run

RULES = "min_runs: 2\nsilent_after: never\nrobot: {success_rate: 0.9}"
NORTH = {"site": "north"}
WHOLE = {"map", "track", "slider"}


def runs():
    own = [drawn_run(id=ODD, tags=NORTH), *history("A", tags=NORTH)]
    return [*own, drawn_run(id="elsewhere", robot="s1", tags={"site": "south"})]


def open_the_cause(page, site, robot="r1", parts=WHOLE):
    page.goto(site)
    page.locator("#trouble").get_by_role("link", name=robot).click()
    page.locator("#causes a").first.click()
    assert drawn(page) == parts


def test_a_store_keeps_to_its_filter_and_its_settings(page, db, rules):
    args = ("--rules", rules(RULES), "--where", "site=north", "--set", "cost.rescue=77")
    with serving(fill(db, runs(), maps=[room()]), *args) as site:
        page.clock.install()
        open_the_cause(page, site)
        assert "77.00" in page.inner_text(".bill") and page.locator("img").count() == 0
        requests = []
        page.on("request", requests.append)
        page.get_by_role("slider").fill("10")
        page.clock.run_for(60_000)
        assert (page.get_by_role("slider").input_value(), requests) == ("10", [])
        assert "at (4.0, 2.0)" in page.inner_text("output")
        page.get_by_role("link", name="← r1").click()
        assert page.title() == "r1: breached · navmetrics"
        assert page.goto(f"{site}run?id=elsewhere").status == 404
        assert "only the runs with site=north" in page.inner_text("main")
        page.get_by_role("link", name="Back to the fleet").click()
        assert column(page, "robots", 1) == ["r1"]


# An exported CSV file holds a run's ends and events, but no track.
@pytest.mark.parametrize(("name", "parts"), [("runs.csv", {"map"}), ("runs.jsonl", WHOLE)])
def test_a_file_is_drawn_on_the_map_that_is_given(page, cli, db, rules, tmp_path, name, parts):
    cli("export", fill(db, runs()), "-o", file := tmp_path / name)
    Image.fromarray(np.full((100, 100), 254, np.uint8)).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    with serving(file, "--rules", rules(RULES), "--map", tmp_path / "map.yaml") as site:
        open_the_cause(page, site, parts=parts)
        file.rename(away := tmp_path / "away")
        assert page.reload().status == 503
        away.rename(file)
        assert drawn(page) == parts


def test_postgresql_from_empty_through_an_outage(page, cli, db, url, postgres, rules):
    with serving(url, "--rules", rules(RULES)) as site:

        def status():
            return json.loads(get(site + "status.json"))

        page.goto(site)
        assert page.title() == "STALE · Fleet · navmetrics"
        assert "nothing was synced" in page.inner_text("#problem")
        cli("sync", fill(db, runs(), maps=[room()]), url, "--once")
        becomes(page.title, "Fleet: breached · navmetrics")
        page.get_by_label("site", exact=True).select_option("south")
        becomes(lambda: column(page, "robots", 1), ["s1"])
        open_the_cause(page, site)
        page.goto(f"{site}robot?name=r1&period=2026-01-01..2030-01-01")
        becomes(lambda: column(page, "causes", 1), [ODD])
        page.get_by_role("link", name="Live").click()
        postgres.kill()
        try:
            eventually(lambda: page.title().startswith("STALE"))
            assert status()["problem"] and "navmetrics_source_up 0" in get(site + "metrics")
            assert by_robot(status())["r1"]["figures"]["runs"] == 2
        finally:
            postgres.start()
        cli("sync", fill(db, history("X", every_s=0)), url, "--once")
        becomes(lambda: len(column(page, "causes", 1)), 2)
        assert (page.title(), status()["problem"]) == ("r1: breached · navmetrics", None)


def test_live_evaluators(page, graph, rules):
    port, store = free_port(), graph.folder / "fleet.db"
    path = rules("min_runs: 1\nrobot: {success_rate: 0.9}")
    monitor = graph.navmetrics("fleet", store, "--node", "--rules", path, "--port", port)
    for name in ("amr1", "amr2"):
        settings = {"store.path": graph.folder / f"{name}.db", "robot.radius_m": 0.2}
        graph.evaluator(settings, namespace=f"/{name}", ready=False)
    until(lambda: "Serving" in monitor.output, lambda: monitor.output)
    page.goto(site := f"http://127.0.0.1:{port}/")
    for name, goal in (("amr1", (0.5, 0.0)), ("amr2", (0.0, 3.0))):  # amr2 stops short
        robot = Robot(graph, f"/{name}")
        robot.publish_map(wall_top_m=1.0)
        listener = graph.listen(f"/{name}")
        until(lambda: robot.wait(0.2) or listener.summaries, "the evaluator")  # noqa: B023
        robot.ready(listener).trip((0.5, 0.0), goal=goal)
    becomes(lambda: column(page, "robots", 2), ["breached", "ok"])
    assert column(page, "robots", 1) == ["amr2", "amr1"]
    with closing(sqlite3.connect(store, isolation_level=None, timeout=30)) as lock:
        lock.execute("BEGIN IMMEDIATE")  # it can be read, but no new run gets in
        eventually(lambda: page.title().startswith("STALE"))
    becomes(page.title, "Fleet: breached · navmetrics")
    eventually(lambda: "Drawn without" not in get(site + cause_of(page, site)))
    open_the_cause(page, site, "amr2")


def cause_of(page, site):
    page.goto(f"{site}robot?name=amr2")
    return page.locator("#causes a").first.get_attribute("href")
