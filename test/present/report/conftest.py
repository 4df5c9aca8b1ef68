import pytest

from navmetrics_ros.report import write_report


@pytest.fixture
def visit(browser):
    """Opens a page offline, and fails on any error, request or sideways scrolling."""
    context, trouble = browser.new_context(offline=True), []

    def opened(path, width=1280, fragment=""):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 720})
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))
        page.goto(path.as_uri() + fragment)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert not {"nan", "NaN", "None", "inf", "undefined"} & set(page.inner_text("body").split())
        return page

    yield opened
    context.close()
    assert not trouble


@pytest.fixture
def show(visit, tmp_path):
    """Opens the report on some runs."""

    def shown(runs, width=1280, **options):
        write_report(runs, path := tmp_path / "report.html", **options)
        return visit(path, width)

    return shown
