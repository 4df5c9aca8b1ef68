"""One site of 60 robots, as its operator uses it."""

import json
from datetime import timedelta

import pytest

from support.fleet import by_robot, eventually, fill, get, history, serving
from support.site_pages import ODD, PHONE, becomes, column, opened, updated

RULES = "silent_after: 1h\nrobot: {success_rate: 0.9}\nfleet: {success_rate: 0.5}"
LONG = "warehouse-north-aisle-picker-with-a-very-long-name-" * 2
# Seven aborts, 34 to 46 runs ago.
SEVEN = history("A" * 50 + "XA" * 7 + "A" * 32, "seven", tags={"site": "north"})
TROUBLED = [ODD, "gone", "held", "seven"]
HEALTHY = [*(f"amr{n}" for n in range(54)), f"{LONG}1", f"{LONG}2"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    runs = [*SEVEN, *history("A" * 25 + "X" * 25, ODD, tags={"site": ODD})]
    runs += history("X" * 6 + "A" * 45, "held")
    runs += history("A" * 10, "gone", age_s=7300, collisions=None)
    for n, name in enumerate(HEALTHY):
        tags = {"site": ("north", "south")[n % 2], "floor": str(n % 3)}
        runs += history("A" * 10, name, tags=tags, path_length_m=10.0 + n % 7)
    return fill(tmp_path_factory.mktemp("site") / "runs.db", runs)


@pytest.fixture(scope="module")
def site(store):
    (rules := store.with_name("rules.yaml")).write_text(RULES)
    with serving(store, "--rules", rules) as url:
        yield url


def names(page):
    return column(page, "robots", 1)


def test_the_first_screen_says_why_the_fleet_is_red(page, site):
    page.goto(site)
    assert page.title() == "Fleet: breached · navmetrics"
    assert page.inner_text("#headline") == (
        "4 of 60 robots are in breach. "
        "The fleet's own objectives are met, but the worst robot sets the overall state."
    )
    assert "back on target, but not yet by a wide margin" in page.inner_text("#trouble")
    assert names(page) == TROUBLED + HEALTHY[:46]
    assert column(page, "robots", 2)[3:5] == ["breached", "ok"]
    assert column(page, "robots", 3)[1] == "2 h ago"
    assert "* incomplete" in page.inner_text("#fleet")
    assert "Cost covers energy and wear only." in page.inner_text("#figures")
    assert page.locator("img").count() == 0


def test_a_breach_shows_its_start_and_its_runs_however_long_ago(page, site):
    aborted = [run for run in SEVEN if not run.arrived]
    since = aborted[5].started_at + timedelta(seconds=30)
    page.goto(site)
    page.locator("#trouble").get_by_role("link", name="seven").click()
    assert page.inner_text("#reasons") == (
        f"Success rate 86.0%, target ≥ 90.0% over 50 runs: in breach since {since:%Y-%m-%d %H:%M}"
    )
    becomes(lambda: column(page, "causes", 1), [run.id for run in reversed(aborted)])
    assert column(page, "runs", 2) == ["arrived"] * 30
    page.get_by_role("link", name=aborted[0].id, exact=True).click()
    assert aborted[0].id in page.inner_text(".run-view h2")


def test_it_lists_more_causes_than_the_json_names(page, site):
    page.goto(site)
    page.locator("#robots").get_by_role("link", name=ODD).click()
    assert page.inner_text("#success_rate") == "50.0%"
    becomes(lambda: column(page, "causes", 2), ["aborted"] * 25)
    assert page.locator("img").count() == 0
    (verdict,) = by_robot(json.loads(get(f"{site}status.json")))[ODD]["objectives"]
    assert (len(verdict["caused_by"]), verdict["caused_by_count"]) == (20, 25)


def test_filters_and_pages_are_in_the_address_and_survive_back(page, site):
    page.goto(site)
    page.click("#next")
    becomes(lambda: names(page), HEALTHY[46:])
    page.get_by_label("Search by name").press_sequentially("AMR1")
    becomes(lambda: names(page), ["amr1", *(f"amr{n}" for n in range(10, 20))])
    page.get_by_label("site", exact=True).select_option("south")
    page.get_by_label("floor").select_option("1")
    becomes(lambda: names(page), ["amr1", "amr13", "amr19"])
    assert page.url == f"{site}?q=AMR1&tag.floor=1&tag.site=south"
    page.get_by_role("link", name="amr13").click()
    page.go_back()
    assert names(page) == ["amr1", "amr13", "amr19"]
    page.go_back()
    becomes(lambda: len(names(page)), 6)
    assert page.get_by_label("floor").input_value() == ""
    page.click("#clear")
    becomes(lambda: page.input_value("#search"), "")
    page.select_option("#state", "breached")
    becomes(lambda: names(page), TROUBLED)
    page.get_by_label("site", exact=True).select_option(ODD)
    becomes(lambda: names(page), [ODD])
    page.fill("#search", "nobody")
    becomes(lambda: page.inner_text("#found"), "No robot matches. (60 in all)")


def test_sorting_by_keyboard_keeps_the_focus_and_the_headings_stay(page, site):
    page.goto(site)
    page.focus("#sort-runs")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    becomes(lambda: names(page)[:3], [ODD, "amr6", "amr13"])  # SPL 0.5, then 10 / 16
    page.keyboard.press("Enter")
    becomes(lambda: names(page)[:3], ["amr0", "amr7", "amr14"])
    assert page.url == f"{site}?sort=-spl"
    assert page.locator("[aria-sort=descending]").inner_text() == "SPL"
    page.locator("#robots tbody a").last.focus()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    box = page.locator("#sort-spl").bounding_box()
    assert page.evaluate("b => document.elementFromPoint(b.x + 4, b.y + 4)?.id", box) == "sort-spl"


def test_on_a_phone_the_robots_in_trouble_and_why_come_first(browser, site):
    with opened(browser, viewport=PHONE, color_scheme="dark") as page:
        page.goto(site)
        boxes = [line.bounding_box() for line in page.locator("#trouble li li").all()]
        assert len(boxes) == 4
        assert all(b["x"] + b["width"] <= 360 and b["y"] + b["height"] <= 640 for b in boxes)
        assert "Silent for 2 h, since 20" in page.inner_text("#trouble")
        dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert dark == "rgb(17, 22, 28)"
        page.evaluate("document.getElementById('robots-frame').scrollLeft = 300")
        reason = page.locator("#robots .why ul").first.bounding_box()
        assert reason["x"] >= 0 and reason["x"] + reason["width"] <= 360
        for path in ("?q=warehouse", "?period=2026-10", f"robot?name={LONG}2", "robot?name=seven"):
            page.goto(site + path)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_without_scripts_the_form_still_filters(browser, site):
    with opened(browser, java_script_enabled=False) as page:
        page.goto(site)
        page.fill("#search", "seven")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert names(page) == ["seven"]


def test_an_update_disturbs_nothing(page, site, store):
    """It adds runs, and so comes after the tests that count them."""
    page.goto(site)
    page.click("#terms summary")
    page.fill("#search", "amr2")
    twenties = [f"amr{n}" for n in range(20, 30)]
    becomes(lambda: names(page), ["amr2", *twenties])
    page.get_by_role("link", name="amr25").focus()
    page.evaluate("""() => {
        getSelection().selectAllChildren(document.activeElement);
        document.getElementById("robots-frame").scrollLeft = 120;
    }""")
    fill(store, history("X" + "A" * 45, "amr28", age_s=-1, every_s=0.01))
    becomes(lambda: column(page, "robots", 4)[-2], "50")
    assert names(page) == ["amr2", *twenties]  # it has used some of its budget, and stays put
    fill(store, history("X" * 9, "amr25", age_s=-1, every_s=0.01))
    becomes(lambda: names(page)[1], "amr25")
    updated(page)
    assert page.evaluate("""() => [
        document.activeElement.textContent, String(getSelection()),
        document.getElementById("robots-frame").scrollLeft,
        document.getElementById("terms").open, document.getElementById("search").value,
    ]""") == ["amr25", "amr25", 120, True, "amr2"]


def test_an_unknown_robot_has_a_way_back_and_opens_once_it_reports(page, site, store):
    assert page.goto(f"{site}robot?name=new").status == 404
    assert page.inner_text(".lead") == "No robot named “new” has reported to this site."
    assert page.get_by_role("link", name="Back to the fleet").get_attribute("href") == "./"
    fill(store, history("A", "new"))
    page.locator("#runs").wait_for()
    assert page.title() == "new: not enough data · navmetrics"


@pytest.mark.parametrize(
    ("focused", "selected", "failing"), [("amr42", "amr41", "amr42"), ("amr35", "amr36", "amr36")]
)
def test_a_row_that_rises_takes_neither_order_nor_scroll(
    page, site, store, focused, selected, failing
):
    page.goto(site)
    page.locator("#robots").get_by_role("link", name=focused).focus()
    page.locator("#robots").get_by_role("link", name=selected).evaluate(
        "link => getSelection().selectAllChildren(link)"
    )
    frame = page.locator("#robots-frame")
    before = frame.evaluate("frame => frame.scrollTop")
    fill(store, history("X" * 9, failing, age_s=-1, every_s=0.01))
    eventually(lambda: names(page).index(failing) < 10)
    healthy = [name for name in names(page) if name in HEALTHY and name not in names(page)[:10]]
    assert healthy == sorted(healthy, key=HEALTHY.index) and len(healthy) == 40
    assert before <= frame.evaluate("frame => frame.scrollTop") < before + 100
    in_use = page.evaluate("[document.activeElement.textContent, String(getSelection())]")
    assert in_use == [focused, selected]


def test_sideways_scroll_outlasts_the_end_of_a_breach(page, db, rules):
    fill(db, history("XXXXX", age_s=60))
    with serving(db, "--rules", rules("window: 5\nmin_runs: 5\nrobot: {spl: 0.9}")) as url:
        page.goto(f"{url}robot?name=r1")
        frame = page.locator("#runs-frame")
        frame.evaluate("frame => { frame.scrollLeft = 40; }")
        fill(db, history("A" * 5, every_s=1))
        becomes(page.title, "r1: ok · navmetrics")
        assert frame.evaluate("frame => frame.scrollLeft") == 40
