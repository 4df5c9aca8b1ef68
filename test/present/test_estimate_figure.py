"""Figures for a paper."""

from xml.etree import ElementTree

import matplotlib
import pytest
from pytest import approx

from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present import plotting
from navmetrics_ros.present.estimate_figure import estimates_figure
from support.estimated import estimate_of
from support.runs import make_run

SUCCESS = [METRICS["success_rate"]]
LONG = "nav2_mppi_controller_with_a_batch_of_2000_"


def same(*names, runs=None):
    estimate = estimate_of(runs or [make_run()])
    return {(name,) if isinstance(name, str) else name: estimate for name in names}


def texts(svg):
    found = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()).strip() for text in found]


@pytest.fixture
def drawn(monkeypatch):
    """The axes of a figure of success rates."""
    monkeypatch.setattr(plotting, "image_of", lambda figure, _: figure.axes[0])
    return lambda names, found: estimates_figure(names, found, metrics=SUCCESS)


def test_a_point_and_its_interval(drawn):
    runs = [make_run("arrived" if i < 43 else "aborted") for i in range(100)]
    bar, point = drawn(["label"], same("a", runs=runs)).lines
    assert [*bar.get_xdata(), *point.get_xdata()] == approx([0.33733, 0.52785, 0.43], abs=1e-5)


@pytest.mark.parametrize(
    ("unit", "periods"),
    [
        ("day", ["2026-12-31", "2027-01-01", "2027-01-03"]),
        ("week", ["2026-W53", "2027-W01", "2027-W03"]),
        ("month", ["2026-12", "2027-01", "2027-03"]),
    ],
)
def test_a_line_over_time_has_a_gap_where_no_run_was(drawn, unit, periods):
    axes = drawn([unit], same(*periods, "unknown"))
    (line,) = axes.lines
    xs, ys = line.get_data()
    assert [x - xs[0] for x, y in zip(xs, ys, strict=True) if y == 1] == [0, 1, 3]
    assert [y == 1 for y in ys[:4]] == [True, True, False, True]
    assert axes.get_xticklabels()[0].get_text() == periods[0]


def test_names_marks_and_notes_are_text():
    found = same(
        "$5 or $6 <b>", "_a\x00", f"{LONG}v1", f"{LONG}v2", runs=[make_run(collisions=None)]
    )
    shown = texts(estimates_figure(["label"], found, {(("_a\x00",), "spl"): "worse"}))
    assert {"$5 or $6 <b>", "_a�", "worse", "*", "SPL", "Cost per 1,000 runs, $"} <= set(shown)
    assert {"nav2_mppi…a_batch_of_2000_v1", "nav2_mppi…a_batch_of_2000_v2"} <= set(shown)
    assert {"Cost covers energy only.", "label"} <= set(shown)


def test_lines_are_named_and_undated_runs_counted():
    found = same(("_a", "2026-10"), ("$b$", "2026-11"), ("c", "unknown"))
    shown = texts(estimates_figure(["site", "month"], found, metrics=SUCCESS))
    assert {"_a", "$b$", "2026-10", "Left out: 1 run with no date."} <= set(shown)
    assert {"month", "A line for each site."} <= set(shown)


def test_a_files_own_days_are_names():
    assert {"Mon", "3"} <= set(texts(estimates_figure(["day"], same("Mon", "3"), metrics=SUCCESS)))


@pytest.mark.parametrize(
    "names",
    [
        [f"{LONG}{n}{LONG}" for n in "ab"],
        [f"{LONG}{a}{LONG}{b}" for a in "ab" for b in "ab"],
        [LONG, f"{LONG}2", "short"],
        ["a\x00", "a\x01"],
    ],
)
def test_names_that_are_cut_stay_apart(names):
    short = plotting.told_apart(names, 18)
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= len("x" * 18 + " (1)")


@pytest.mark.parametrize(
    ("form", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_the_same_bytes_whatever_the_time_and_the_users_style(monkeypatch, form, start):
    found = same("a", "北京")
    first = estimates_figure(["label"], found, metrics=SUCCESS, form=form)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "font.size": 30}):
        assert estimates_figure(["label"], found, metrics=SUCCESS, form=form) == first
    assert first.startswith(start)
    assert b"/Type3" not in first


@pytest.mark.parametrize(
    ("names", "keys", "said"),
    [
        (["label"], [], "no scored runs"),
        (["label"], list(map(str, range(101))), "100 groups, not 101"),
        (["robot", "month"], [(str(n), "2026-10") for n in range(11)], "10 lines, not 11"),
    ],
)
def test_what_cannot_be_read_is_refused(names, keys, said):
    with pytest.raises(NavmetricsError, match=said):
        estimates_figure(names, same(*keys))
