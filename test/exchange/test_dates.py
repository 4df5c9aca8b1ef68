from datetime import datetime, timezone

import pytest

from navmetrics_ros import NavmetricsError, load_runs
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
        "1.773484200000000000e+09",
        "1.773484200E+12",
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


def test_a_time_that_a_spreadsheet_rounded_is_refused():
    with pytest.raises(ValueError, match="too few digits"):
        moment_from_text("1.77348E+12")


def started(tmp_path, number):
    """Of this number in a CSV file and in JSON Lines: its time, or why it is refused."""
    (tmp_path / "a.csv").write_text(f"outcome,started_at\narrived,{number}")
    (tmp_path / "a.jsonl").write_text(f'{{"outcome": "arrived", "started_at": {number}}}')
    for name in ("a.csv", "a.jsonl"):
        try:
            yield load_runs(tmp_path / name)[0].started_at
        except NavmetricsError as error:
            yield str(error)


@pytest.mark.parametrize("number", ["1773484200", "1773484200000", "1773484200000.0", 202603141030])
def test_a_number_is_the_same_time_in_csv_and_json(tmp_path, number):
    expected = datetime(2026, 3, 14, 10, 30, tzinfo=timezone.utc)
    assert list(started(tmp_path, number)) == [expected] * 2


@pytest.mark.parametrize("number", [46095.5, 46095, 0, 12.5, 120314, -1])
def test_a_spreadsheets_day_or_a_simulators_clock_is_no_date(tmp_path, number):
    assert all("not the seconds or milliseconds" in why for why in started(tmp_path, number))
