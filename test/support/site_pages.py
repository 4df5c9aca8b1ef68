"""Reading the status site's pages in a browser."""

import json
from contextlib import contextmanager

from support.explained import event, explained_run
from support.fleet import eventually
from support.runs import room

ODD = '<img src=x onerror="document.title=1">&/?#ü'
TRACK = ((1.0, 1.0), (4.0, 2.0), (8.0, 8.0))
PHONE = {"width": 360, "height": 640}


@contextmanager
def opened(browser, **options):
    """A tab that must raise no error, and break no rule of the page's content policy."""
    context, errors = browser.new_context(**options), []
    page = context.new_page()
    page.on("pageerror", errors.append)
    page.on("console", lambda m: "Failed to load" in m.text or errors.append(m.text))
    try:
        yield page
    finally:
        context.close()
    assert errors == []


def column(page, table, number):
    cells = page.locator(f"#{table} > tbody > tr:not(.why) > :nth-child({number})")
    return [text.strip() for text in cells.all_inner_texts()]


def becomes(read, expected):
    """Wait for a value, and show the last one if it never comes."""
    try:
        eventually(lambda: read() == expected, 45)
    except AssertionError:
        assert read() == expected


def updated(page):
    """Wait until the page has taken in an answer to a request that began after now."""
    for _ in range(2):
        with page.expect_request_finished():
            pass


def drawn_run(**fields):
    """An aborted run across `room()`, with a stop."""
    place = {"track": TRACK, "start": TRACK[0], "end": TRACK[-1], "map_id": room().id}
    timeline = {"time_s": (0.0, 10.0, 30.0), "speed_m_s": (0.5, 0.0, 0.5)}
    timeline["x"], timeline["y"] = zip(*TRACK, strict=True)
    stop = event("stop", TRACK[1], 4.0)
    return explained_run(stop, ending="aborted", **place | {"timeline": timeline} | fields)


def drawn(page):
    """Which parts the run view has."""
    page.locator(".run-view svg.map").wait_for()
    parts = {"map": "svg.map image", "slider": "input[type=range]"}
    found = {name for name, selector in parts.items() if page.locator(selector).count()}
    return found | (
        {"track"} if json.loads(page.get_attribute(".run-view", "data-plot"))["track"] else set()
    )
