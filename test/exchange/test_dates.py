from datetime import datetime, timezone

import pytest

from navmetrics_ros.exchange.dates import moment_from_text


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T10:30:00Z",
        "2026-03-14 10:30",
        "2026-03-14 11:30:00.000+01:00",
        "2026-03-14 12:30 UTC+2",
        "2026/03/14 10:30 UTC",
        "14/03/2026 10:30",
        "3/14/2026 10:30 AM",
        "14 March 2026 10:30",
        "1773484200",
        "1773484200,0",
        "1773484200000",
        "1773484200000000000",
    ],
)
def test_spellings_of_one_moment(text):
    assert moment_from_text(text) == datetime(2026, 3, 14, 10, 30, tzinfo=timezone.utc)


def test_a_date_with_dots_has_its_day_first():
    assert moment_from_text("01.03.2026").month == 3


@pytest.mark.parametrize(
    "text", ["01/03/2026", "March 2026", "10:30", "2026-03-14 10:30 IST", "46095.4", "2026-02-30"]
)
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(ValueError, match="write it as"):
        moment_from_text(text)
