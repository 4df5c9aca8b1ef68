"""`navmetrics fleet`: its page in Chromium, its JSON, and what it does in an outage."""

import json
import shutil
import socket
from urllib.error import HTTPError

import pytest

from support.fleet import by_robot, eventually, fill, get, history, serving
from support.needs import need

RULES = "window: 10\nmin_runs: 5\nrobot: {success_rate: 0.7}\nfleet: {spl: 0.1}"
ODD = '<img src=x onerror="document.title=1">&/?#'


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        chromium = None
    need(chromium, "needs Chromium and playwright")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def column(page, table, number):
    return page.locator(f"#{table} tbody tr:not(.why) td:nth-child({number})").all_inner_texts()


def test_the_page(page, db, rules):
    runs = history("A" * 10, "good", energy_wh=None) + history("AAAXXC", ODD, job=ODD)
    gone = history("A" * 10, "gone", age_s=7300, collisions=None)
    fill(db, runs + gone, alive={"gone": 7300})
    errors = []
    page.on("console", lambda message: errors.append(message.text))
    with serving(db, "--rules", rules(RULES)) as site:
        page.goto(site)
        assert page.title() == "Fleet: breached · navmetrics"
        assert column(page, "robots", 1) == [ODD, "gone", "good"]
        assert column(page, "robots", 2) == ["breached", "breached", "ok"]
        assert column(page, "robots", 3)[1] == "2 h ago"
        assert column(page, "robots", 13)[1:] == ["0.0001*", "unknown"]
        assert "* incomplete" in page.inner_text("body")
        assert "Cost covers energy and wear only." in page.inner_text("body")
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        page.get_by_role("link", name=ODD).click()
        assert page.inner_text("#success_rate") == "50.0%"
        assert column(page, "runs", 2) == ["collision", "aborted", "aborted", *["arrived"] * 3]
        assert page.locator("img").count() == 0
    assert errors == []


def test_it_is_read_only_and_private(db):
    with serving(fill(db, history("AX"))) as site:
        assert site.startswith("http://127.0.0.1:")
        runs = json.loads(get(site + "robot.json?name=r1"))["runs"]
        assert [run["outcome"] for run in runs] == ["aborted", "arrived"]
        for path, request, code in (
            ("", {"method": "POST"}, 501),
            ("runs.db", {}, 404),
            ("robot?name=nobody", {}, 404),
            ("", {"headers": {"Host": "example.com"}}, 403),
        ):
            with pytest.raises(HTTPError) as refusal:
                get(site + path, **request)
            assert refusal.value.code == code


def test_a_busy_port_or_a_missing_store_is_one_line(cli, db):
    assert "No such file" in cli.error("fleet", db)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in cli.error("fleet", fill(db), "--port", taken.getsockname()[1])


def test_it_says_when_its_state_is_old_and_recovers(cli, db, url, postgres, rules):
    with serving(url, "--rules", rules(RULES)) as site:

        def status():
            return json.loads(get(site + "status.json"))

        assert "nothing was synced" in status()["problem"]
        cli("sync", fill(db, history("A" * 5)), url, "--once")
        eventually(lambda: status()["state"] == "ok")
        postgres.kill()
        try:
            eventually(lambda: status()["problem"])
            assert "out of date" in get(site + "robot?name=r1")
            assert "navmetrics_source_up 0" in get(site + "metrics")
            assert by_robot(status())["r1"]["figures"]["runs"] == 5
        finally:
            postgres.start()
        cli("sync", fill(db, history("X" * 5, every_s=0)), url, "--once")
        eventually(lambda: status()["state"] == "breached")
        assert status()["problem"] is None
