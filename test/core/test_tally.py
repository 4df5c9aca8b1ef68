import json
import subprocess
import sys

import pytest

from navmetrics_ros.analysis.summary.figures import summary_of
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import tally_of, terms_of
from support.mixed_runs import mixed_runs


def test_taking_runs_back_leaves_the_tally_of_the_others():
    runs = mixed_runs(120, **{"cost.delivery_km": 6})
    tally = tally_of(runs)
    for run in runs[60:]:
        tally.add(terms_of(run).items(), sign=-1)
    expected = tally_of(runs[:60]).sums
    assert tally.sums == {name: pytest.approx(pair, abs=1e-9) for name, pair in expected.items()}
    for run in runs[:60]:
        tally.add(terms_of(run).items(), sign=-1)
    assert not tally.sums


def test_a_tally_survives_json():
    tally = tally_of(mixed_runs(50, **{"cost.model": "itemised"}))
    assert summary_of(Tally(json.loads(json.dumps(tally.sums)))) == summary_of(tally)


def test_a_summary_loads_neither_numpy_nor_scipy():
    code = (
        "import sys, navmetrics_ros.present.text, navmetrics_ros.analysis.summary.figures as s;"
        "s.summarise([]); sys.exit('numpy' in sys.modules or 'scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
