"""What `navmetrics benchmark` prints."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.run import Run
from navmetrics_ros.present.formats import figure, printable
from navmetrics_ros.present.text import runs_text, summary_text


def trial_text(result: Run | str) -> str:
    """A trial's run, or why its start was not reached."""
    if isinstance(result, str):
        return f"not driven: {result}"
    return f"{result.outcome}, {figure(result.duration_s, '.1f')} s, SPL {figure(result.spl)}"


def results_output(
    runs: Sequence[Run], left: Sequence[tuple[str, int]], store: Path, *, as_json: bool
) -> str:
    """`left` holds the scenario and the repeat of each trial that has no run."""
    summary = summarise(runs)
    if left:
        total = len(runs) + len(left)
        note = f"the benchmark is incomplete: {len(left)} of {total} runs are missing"
        summary = replace(summary, warnings=(note, *summary.warnings))
    if not as_json:
        where = f"The runs are in {printable(str(store))}"
        return f"{runs_text(runs)}\n\n{summary_text(summary)}\n\n{where}"
    document = {
        "runs": [run_to_dict(run) for run in runs],
        "summary": summary.to_dict(),
        "remaining": [{"scenario": scenario, "repeat": repeat} for scenario, repeat in left],
        "store": str(store),
    }
    return json.dumps(document, allow_nan=False)
