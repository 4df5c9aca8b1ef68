"""`navmetrics export`."""

import argparse
import hashlib
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from navmetrics_ros.cli import options, sides
from navmetrics_ros.core.groups import GroupKey
from navmetrics_ros.core.jobs import JobKey, job_key
from navmetrics_ros.core.run import Run
from navmetrics_ros.exchange.files import check_output, write_runs
from navmetrics_ros.present.formats import counted, printable
from navmetrics_ros.store.history import History
from navmetrics_ros.store.importing import Imported, import_history
from navmetrics_ros.store.parts import parts_of
from navmetrics_ros.store.sources import STORE_SUFFIXES

_MOST_NAME_BYTES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument(
        *("-o", "--output"),
        type=Path,
        required=True,
        metavar="FILE",
        help="a .csv or .jsonl file to write, or a .db store to add the runs to",
    )
    options.add_by_option(parser, "write FILE-VALUE.csv or the like for each")


def run(args: argparse.Namespace) -> int:
    output, by = args.output.expanduser(), options.grouping_from(args)
    sources = options.sources_from(args)
    if not by or output.suffix.lower() not in (".csv", ".jsonl", ".ndjson"):
        _check(output, () if by else sources)  # before a long read
    with options.history_from(args, plots=output.suffix.lower() != ".csv") as history:
        parts = parts_of(history, by) if by else {(): history}
        paths = _paths(output, parts) if by else dict.fromkeys(parts, output)
        for path in paths.values():
            _check(path, sources)
        for key, part in parts.items():
            _write(history, part, paths[key])
    if not parts:
        print("Wrote no files, as there are no runs")
    return 0


def _check(path: Path, sources: Sequence[str]) -> None:
    sides.check_output(path, sources)
    if path.suffix.lower() not in STORE_SUFFIXES:
        check_output(path)


def _paths(output: Path, keys: Collection[GroupKey]) -> dict[GroupKey, Path]:
    """A name that had to change, or that two groups would share, ends in a hash of its values."""
    typed = {key: "-".join(value or "none" for value in key) for key in keys}
    shared, paths = Counter(text.casefold() for text in typed.values()), {}
    coding = sys.getfilesystemencoding()
    for key, text in typed.items():
        name = (
            re.sub(r"[^\w.+-]+", "_", text)
            .encode(coding, "ignore")[:_MOST_NAME_BYTES]
            .decode(coding, "ignore")
        )
        if name != text or shared[text.casefold()] > 1:
            name += "-" + hashlib.blake2s(ascii(key).encode(), digest_size=4).hexdigest()
        paths[key] = output.with_name(f"{output.stem}-{name}{output.suffix}")
    return paths


def _write(whole: History, part: History, path: Path) -> None:
    suffix = path.suffix.lower()
    ended: dict[JobKey, bool] = {}
    runs = _noting_jobs(part.runs(plots=suffix != ".csv"), ended)
    if suffix in STORE_SUFFIXES:
        done = import_history(whole, part, runs, path)
    else:
        done = Imported(write_runs(runs, path))
    name = printable(str(path))
    spans = f" and {counted(done.spans, 'excluded span')}" * bool(done.spans)
    pruned = f"; {done.pruned:,} more stay pruned" * bool(done.pruned)
    print(f"Wrote {counted(done.runs)}{spans} to {name}{pruned}")
    if done.excluded:
        print(
            f"warning: {name} excludes {counted(done.excluded)} that counted in the source; "
            "see navmetrics exclude --list",
            file=sys.stderr,
        )
    if cut := sum(not has_end for has_end in ended.values()):
        print(
            f"warning: {name} lacks the last run of {counted(cut, 'job')}; "
            "read alone, it gives the fee and the SLA verdict to an earlier run",
            file=sys.stderr,
        )


def _noting_jobs(runs: Iterable[Run], ended: dict[JobKey, bool]) -> Iterator[Run]:
    """Fills in for each job whether the run with its verdict came by."""
    for run in runs:
        if run.scored and (job := job_key(run)):
            ended[job] = ended.get(job, False) or run.on_time is not None
        yield run
