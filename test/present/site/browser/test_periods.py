"""Days, weeks and months, and a site that shows earlier dates."""

import pytest

from support.fleet import eventually, fill, serving
from support.october import hourly
from support.site_pages import becomes, column

RULES = """
min_runs: 5
silent_after: never
robot: {success_rate: 0.8, distance_between_rescues_m: 30}
fleet: {success_rate: 0.6}
"""
# In Berlin, the first of these runs starts on Monday the 5th at 23:00, and the rest on the 6th.
BAD = hourly("XAXAXAAA", "bad", day=5, hour=21, tags={"site": "north"})


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("periods")
    (folder / "rules.yaml").write_text(RULES)
    runs = [*BAD, *hourly("A" * 5, "bad", day=-2, tags={"site": "north"})]
    runs += hourly("A" * 5, "good", day=6, tags={"site": "south"})
    runs += hourly("X" * 10, "bad", day=40, tags={"site": "east"})
    args = ("--rules", folder / "rules.yaml", "--timezone", "Europe/Berlin")
    return fill(folder / "runs.db", runs), *args


def test_from_a_month_to_a_run_and_to_the_statement(page, source):
    with serving(*source) as site:
        page.goto(site)
        page.get_by_role("link", name="Month").click()
        becomes(page.title, "Fleet, November 2026: breached · navmetrics")
        assert column(page, "periods", 1)[-3:] == [
            f"{m} 2026" for m in ("November", "October", "September")
        ]
        becomes(lambda: column(page, "periods", 2)[-3:], ["breached", "breached", "met"])
        assert column(page, "periods", 3)[-3:] == ["1 of 2", "1 of 2", "0 of 1"]
        assert column(page, "periods", 4)[-3:] == ["10", "13", "5"]

        page.get_by_role("link", name="October 2026", exact=True).click()
        page.get_by_label("site", exact=True).select_option("north")  # where it was then
        becomes(lambda: column(page, "robots", 1), ["bad"])
        page.locator("#robots").get_by_role("link", name="bad").click()
        assert page.inner_text("#reasons li") == "Success rate 62.5%, target ≥ 80.0%"
        becomes(lambda: column(page, "causes", 1), [BAD[n].id for n in (4, 2, 0)])
        assert column(page, "causes", 3)[-1] == "2026-10-05 23:00:30"
        assert set(column(page, "causes", 4)) == {"Success rate, Distance between rescues"}

        page.get_by_label("Another period").fill("2026-10-06")
        page.keyboard.press("Enter")
        page.wait_for_url("**period=2026-10-06")
        becomes(lambda: column(page, "causes", 1), [BAD[n].id for n in (4, 2)])
        page.get_by_role("link", name="Week").click()
        becomes(page.title, "bad, 2026-10-05 through 2026-10-11: breached · navmetrics")

        page.get_by_role("link", name="← Fleet").click()
        page.click("#statement")
        assert page.inner_text("#verdict") == "SLA breached"
        assert page.title() == "Service statement, 2026-10-05 through 2026-10-11"


def test_earlier_dates_are_called_by_their_dates(page, source):
    with serving(*source, "--since", "2026-11-02", "--until", "2026-11-09 10:10") as site:
        page.goto(site)
        assert page.title() == "Fleet at 2026-11-09 10:10: breached · navmetrics"
        assert page.inner_text("header p") == (
            "As it stood at 2026-11-09 10:10:00 Europe/Berlin"
            " · only runs from 2026-11-02 00:00 until 2026-11-09 10:10"
        )
        assert page.inner_text("#figures h2").startswith("The 24h up to 2026-11-09 10:10")
        assert column(page, "robots", 3) == ["2026-11-09 10:00:30"]
        for link in ("The runs behind it", "bad"):
            assert " ago" not in (text := page.inner_text("body")) and "Last 24h" not in text
            page.get_by_role("link", name=link).first.click()
            becomes(lambda: len(column(page, "causes", 1)), 10)
        assert " ago" not in page.inner_text("body")
        page.get_by_role("link", name="Month").click()
        eventually(lambda: "2026-11-02 00:00 to 2026-11-09 10:10: breached" in page.title())
        assert page.goto(f"{site}run?id={BAD[0].id}").status == 404
