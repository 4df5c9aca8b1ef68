import pytest

from support.site_pages import opened


@pytest.fixture
def page(browser):
    with opened(browser, viewport={"width": 900, "height": 700}) as own:
        yield own
