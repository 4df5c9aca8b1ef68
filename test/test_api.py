import doctest
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import navmetrics_ros as nm
from navmetrics_ros import api
from navmetrics_ros.store.sqlite import Store
from support.fleet import fill
from support.needs import need_pandas
from support.runs import make_run


def test_known_values_of_spl_from_arrays():
    ones = np.ones(10)
    assert nm.spl(ones, 2 * ones, ones) == 0.5
    assert nm.spl(np.arange(10) < 8, ones, ones) == approx(0.8)
    assert nm.spl([True], [0], [0]) == 1
    assert nm.spl([1, 1, 0], [2, 5, 1], [1, math.nan, None]) == approx(1 / 3)
    assert nm.spl([], [], []) is None


def test_cost_from_arrays():
    money = nm.cost([1, 0], energy_wh=[10, 30], impulse_n_s=[0, 4], settings={"cost.hardware": 5e4})
    assert (money.energy, money.maintenance, money.revenue) == approx((0.004, 1, 3.49 / 2))


@pytest.mark.parametrize(
    "arrays", [([1], [1, 2], [1]), ([2], [1], [1]), ([1], [-1], [1]), (1, 1, 1)]
)
def test_bad_arrays_are_refused(arrays):
    with pytest.raises(nm.NavmetricsError):
        nm.spl(*arrays)


def test_the_examples_run(tmp_path, monkeypatch):
    from support.bags import Recording

    need_pandas()
    assert doctest.testmod(api) == (0, 2)
    monkeypatch.chdir(tmp_path)
    Recording().drive(1).start(2).drive(3).stop().mcap(tmp_path / "tuesday.mcap")
    with Store("runs.db", create=True) as store:
        store.save([make_run(label="v2"), make_run("aborted")])
    page = (Path(__file__).parent.parent / "docs" / "python.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert (names["summary"].success_rate, names["what_if"].success_rate) == (1, 0)


def test_load_runs_takes_conditions_and_dates(tmp_path):
    runs = [make_run(tags={"site": site}) for site in ("north", "south", "east")]
    store = fill(tmp_path / "runs.db", runs)
    found = nm.load_runs(store, where={"site": ["north", "east"]}, since="2026-03-01")
    assert [run.id for run in found] == [runs[0].id, runs[2].id]
    assert nm.load_runs(store, until="2026-03-01") == []
    for wrong in ({"where": {"sight": "north"}}, {"where": "site=north"}, {"since": "01/03/2026"}):
        with pytest.raises(nm.NavmetricsError):
            nm.load_runs(store, **wrong)


def test_dataframe_says_that_it_needs_pandas(monkeypatch):
    monkeypatch.delitem(sys.modules, "navmetrics_ros.present.dataframes", raising=False)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(nm.NavmetricsError, match="pip install pandas"):
        nm.dataframe("runs.db")


def test_help_imports_neither_numpy_nor_rclpy():
    command = [sys.executable, "-X", "importtime", "-m", "navmetrics_ros", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "navmetrics_ros.cli.main" in result.stderr
    assert not re.search(r"\| +(numpy|rclpy)\b", result.stderr)


def test_the_first_releases_imports_are_the_public_api(tmp_path):
    from navmetrics_ros.reference.map_file import load_map
    from navmetrics_ros.reference.planner import Planner
    from navmetrics_ros.report import write_report
    from navmetrics_ros.store.sources import load

    assert (load_map, Planner, write_report) == (nm.load_map, nm.Planner, nm.write_report)
    runs = load([fill(tmp_path / "runs.db", [make_run()])])
    write_report(runs, tmp_path / "report.html", title="Week 12")
    assert "<h1>Week 12</h1>" in (tmp_path / "report.html").read_text()


def test_one_name_has_one_class():
    sources = Path(nm.__file__).parent.rglob("*.py")
    names = [n for path in sources for n in re.findall(r"(?m)^class _?(\w+)", path.read_text())]
    assert [name for name in set(names) if names.count(name) > 1] == []
