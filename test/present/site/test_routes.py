"""`navmetrics fleet`: what it answers, and what it refuses."""

import html
import json
import re
import socket
from datetime import datetime, timedelta, timezone
from urllib.error import HTTPError

import pytest

from support import october
from support.fleet import eventually, fill, get, history, serving

RULES = "window: 10\nmin_runs: 5\nrobot: {success_rate: 0.7}\nfleet: {spl: 0.1}"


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


def refused(url):
    with pytest.raises(HTTPError) as refusal:
        eventually(lambda: "being worked out" not in get(url))
    page = refusal.value.read().decode()
    assert "Back to the fleet" in page and "<img" not in page
    return refusal.value.code, html.unescape(re.search(r'class="lead">(.*)</p>', page)[1])


def test_a_bad_address_gets_plain_words(db, rules):
    with serving(fill(db, history("AX")), "--rules", rules(RULES + "\nretired: [old]")) as site:
        for path, code, said in (
            ("?state=<img>", 400, "There is no state '<img>'"),
            ("?sort=--spl", 400, "no column"),
            ("?page=0", 400, "1 or more"),
            ("?page=%C2%B2", 400, "1 or more"),
            ("?period=2026-13", 400, "There is no period"),
            ("?period=9999-12-31", 400, "There is no period"),
            ("?period=0001-01", 400, "after 1970"),
            ("?period=2026-02-02..2026-02-01", 400, "There is no period"),
            ("?period=8000-01", 400, "has not begun"),
            ("statement?period=%00", 400, "There is no period"),
            ("statement?tag.outcome=x", 400, "no outcome"),
            ("statement?tag.site=x", 404, "No run has the values"),
            ("robot", 404, "names no robot"),
            ("robot?name=%ff%00", 404, "No robot named"),
            ("robot?name=old", 404, "as retired"),
            ("run", 404, "names no run"),
            ("run?id=run-", 404, "no run “run-”"),
            ("run?id=%00", 404, "no run"),
            ("a/b", 404, "nothing at that address"),
        ):
            found = refused(site + path)
            assert found[0] == code and said in found[1], (path, found)
        for path in ("?page=999", "?sort=rescues", "?period=1970-01", "?tag.x=%00", "causes"):
            assert "Fleet" in get(site + path)


def test_a_breach_of_availability_leads_to_the_outages(db, rules):
    uptime = [(0, 3), (october.at(3, 6), 40)]
    october.store_of(db, october.hourly("AAAAA"), r1=uptime)
    with serving(db, "--rules", rules("robot: {availability: 99.5%}")) as site:
        url = f"{site}robot?name=r1&period=2026-10"
        page = eventually(lambda: "Outages" in (got := get(url)) and got)
    text = " ".join(re.sub(r"<[^>]*>", " ", page).split())
    assert "Availability 99.2%, target ≥ 99.5%" in text  # 738 of 744 hours
    assert "2026-10-03 00:00 2026-10-03 06:00 6.0 h" in text


def test_rows_without_dates_or_names_open_too(tmp_path):
    (table := tmp_path / "a.csv").write_text("outcome\narrived\naborted\n")
    with serving(table) as site:
        link = eventually(lambda: re.search(r'href="(run\?[^"]*)"', get(f"{site}robot?name=")))
        assert "The navigator gave up" in get(site + link[1])
        eventually(lambda: "2 runs have no started_at" in get(f"{site}?period=2026-10"))


def test_the_statement_is_the_commands_by_the_rules_as_they_were_read(cli, db, rules, tmp_path):
    north, south = ({"tags": {"site": site}} for site in ("north", "south"))
    fill(db, october.hourly("AAXAX", "n1", **north) + october.hourly("AAAAA", "s1", **south))
    path = rules("min_runs: 5\nrobot: {success_rate: 0.7, cost_per_run: 0.5}")
    with serving(db, "--rules", path) as site:
        pages = {}
        for query, flags in (
            ("", ()),
            ("&tag.site=north&costs=1", ("--where=site=north", "--costs")),
        ):
            page = tmp_path / "s.html"
            cli("sla", db, "--rules", path, "--period", "2026-10", "-o", page, *flags, code=1)
            pages[query] = page.read_text(encoding="utf-8")
        assert ["Cost per run" in page for page in pages.values()] == [False, True]
        rules(RULES)
        for query, page in pages.items():
            url = f"{site}statement?period=2026-10{query}"
            assert eventually(lambda: "being worked out" not in (got := get(url)) and got) == page  # noqa: B023


def words(url, awaited):
    page = eventually(lambda: awaited in (got := get(url)) and got)
    body = re.sub(r"<(script|style)>.*?</\1>", "", page, flags=re.DOTALL)
    return page, " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_a_month_that_only_the_fleet_missed_says_so_and_lists_its_runs(cli, db, rules):
    runs = october.hourly("AXA", "r1") + october.hourly("XAA", "r2")
    fill(db, runs + october.hourly("X", "r1", day=-1) + october.hourly("X", "r3", label="other"))
    path = rules("min_runs: 5\nrobot: {spl: 0.5}\nfleet: {success_rate: 0.9, cost_per_run: 5.0e-5}")
    args = ("--rules", path, "--label", runs[0].label)
    said = cli("sla", db, *args, "--period", "2026-10", code=1)
    assert "Fleet objectives breached: Success rate, Cost per run. Robots: 2 not enough" in said
    assert "≤ 0.00005" in said
    assert "Fleet objectives breached" in cli("sla", db, *args, "--until", "2026-10-02", code=1)
    with serving(db, *args) as site:
        assert "For earlier runs, see 2026-10" in words(site, "Fleet")[1]
        page, text = words(f"{site}?period=2026-10&q=r1", 'id="causes"')
        assert "Success rate: 2 runs count against it." in text
        assert re.findall(r'href="run\?id=([^"]*)"', page)[:2] == [runs[1].id, runs[3].id]
        assert '<input type="hidden" name="q" data-key="q" value="r1">' in page
        text = words(f"{site}robot?name=r1&period=2026-10-05", "Last seen")[1]
        assert "it needs 5 runs, and has 0 Last seen: not in this period." in text


def test_a_robots_open_period_is_met_only_so_far(db, rules):
    today = datetime.now(timezone.utc).date()
    period = f"{today - timedelta(days=2)}..{today + timedelta(days=2)}"
    with serving(fill(db, history("A" * 5)), "--rules", rules(RULES)) as site:
        page, _ = words(f"{site}robot?name=r1&period={period}", "Last seen")
    assert ": met so far · navmetrics</title>" in page
