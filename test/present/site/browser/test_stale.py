"""An open page when its source or its server goes, and comes back."""

import re
import signal
import sqlite3
from contextlib import closing

from support.fleet import eventually, fill, history, site_process
from support.postgres import free_port
from support.site_pages import becomes, column, updated

RULES = "min_runs: 5\nrobot: {success_rate: 0.7}"
FRESH = "Fleet: ok · navmetrics"


def age_s(page):
    found = re.fullmatch(r"STALE, (\d+) s old · Fleet · navmetrics", page.title())
    return int(found[1]) if found else -1


def is_unmistakably_stale(page, why):
    first_s = eventually(lambda: age_s(page) + 1)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert page.evaluate("scrollY") > 0 and page.locator("#stale").bounding_box()["y"] == 0
    assert why in page.inner_text("#problem") and " s old" in page.inner_text("#age")
    looks = page.locator(".tag.ok").evaluate_all("""tags => tags.map(
        tag => [getComputedStyle(tag).color, getComputedStyle(tag, "::before").content])""")
    assert looks and all(look == ["rgb(92, 104, 117)", '"was: "'] for look in looks)
    assert " ago" not in page.inner_text("#robots")
    return eventually(lambda: age_s(page) >= first_s)


def test_the_source_goes_then_the_server_hangs_then_it_goes(page, db, rules):
    fill(db, [run for n in range(20) for run in history("A" * 5, f"r{n}")])
    args = (db, "--rules", rules(RULES), "--port", free_port())
    page.clock.install()
    with site_process(*args) as (server, site):
        page.goto(site)
        assert page.title() == FRESH and not page.is_visible("#stale")
        db.rename(away := db.with_name("away"))
        assert is_unmistakably_stale(page, "No such file")
        away.rename(db)
        becomes(page.title, FRESH)

        server.send_signal(signal.SIGSTOP)
        eventually(lambda: page.clock.fast_forward(5000) or age_s(page) >= 8)
        assert is_unmistakably_stale(page, "The server does not answer")
        server.send_signal(signal.SIGCONT)
        becomes(page.title, FRESH)

    assert is_unmistakably_stale(page, "The server does not answer")
    page.clock.fast_forward("03:00:00")
    becomes(page.title, "STALE, 3 h old · Fleet · navmetrics")
    with site_process(*args):
        becomes(page.title, FRESH)
        assert not page.is_visible("#stale") and " ago" in page.inner_text("#robots")


def test_a_robots_page_outlasts_a_lock(page, db, rules):
    with site_process(fill(db, history("AAAAA")), "--rules", rules(RULES)) as (_, site):
        page.goto(f"{site}robot?name=r1")
        becomes(lambda: len(column(page, "runs", 1)), 5)
        with closing(sqlite3.connect(db, isolation_level=None, timeout=30)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            assert page.reload().status == 200
            updated(page)
            eventually(lambda: page.title().startswith("STALE"))
            assert "locked" in page.inner_text("#problem")
            assert len(column(page, "runs", 1)) == 5
        fill(db, history("XXXX", every_s=0))
        becomes(page.title, "r1: breached · navmetrics")
        becomes(lambda: column(page, "causes", 2), ["aborted"] * 4)
