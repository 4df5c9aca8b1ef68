"""The forms in which a command gives its table: on standard output, and in files."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from navmetrics_ros.cli import sides
from navmetrics_ros.core.metrics import Metric, by_any_name, summed
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.estimate_tables import estimates_csv
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.series import NO_MARKS, Estimates, Marks

_DOCUMENTS = {".md": "markdown", ".tex": "latex", ".csv": "csv"}
_SUFFIXES = (*_DOCUMENTS, ".svg", ".pdf", ".png")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Sets `json`, `markdown`, `latex` and `csv`; `metrics`, a list or None; and `output`."""
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print one JSON document")
    forms.add_argument("--markdown", action="store_true", help="print Markdown")
    forms.add_argument("--latex", action="store_true", help="print a LaTeX table (booktabs)")
    forms.add_argument("--csv", action="store_true", help="print unrounded figures as CSV")
    parser.add_argument(
        "--metrics",
        type=_metrics,
        action="extend",
        metavar="NAME[,NAME]",
        help="the metrics of tables and figures, in this order, such as spl,success,time; or all",
    )
    parser.add_argument(
        *("-o", "--output"),
        type=_output,
        action="append",
        default=[],
        metavar="FILE",
        help=f"also write a table or figure: {', '.join(_SUFFIXES)}; may be repeated",
    )


def _metrics(text: str) -> list[Metric]:
    if text == "all":
        return summed()
    known, names = by_any_name(summed()), [name.strip() for name in text.split(",")]
    for name in names:
        if name not in known:
            words = ", ".join(metric.word for metric in summed())
            raise argparse.ArgumentTypeError(f"{name!r} is none of {words}")
    return [known[name] for name in names]


def _output(text: str) -> Path:
    path = Path(text).expanduser()
    if path.suffix.lower() not in _SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text!r} must end in one of {', '.join(_SUFFIXES)}")
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is a folder")
    return path


def check_outputs(args: argparse.Namespace, sources: Sequence[str]) -> None:
    """Before any work: no file of `-o` may be one that is read."""
    for path in args.output:
        sides.check_output(path, [*sources, *filter(None, [args.config])])


def hand_over(
    args: argparse.Namespace,
    names: Sequence[str],
    estimates: Estimates,
    marks: Marks = NO_MARKS,
    *,
    markdown: Callable[[], str],
    latex: Callable[[], str],
) -> bool:
    """Write the files of `-o`, and print what --markdown, --latex or --csv asks for.

    False if nothing was printed, so that the command's own text or JSON is due.
    """

    def document(form: str) -> str:
        if form == "csv":
            return estimates_csv(names, estimates, marks, metrics=args.metrics)
        text = markdown() if form == "markdown" else latex()
        return text.rstrip("\n") + "\n"

    def content(suffix: str) -> bytes:
        if suffix in _DOCUMENTS:
            return document(_DOCUMENTS[suffix]).encode()
        from navmetrics_ros.present.estimate_figure import estimates_figure  # slow to load

        return estimates_figure(names, estimates, marks, metrics=args.metrics, form=suffix[1:])

    # All are made first, so that a figure that is refused leaves the old set of files whole.
    for path, made in {path: content(path.suffix.lower()) for path in args.output}.items():
        _write(path, made)
    asked = [form for form in _DOCUMENTS.values() if getattr(args, form)]
    if args.csv and isinstance(sys.stdout, io.TextIOWrapper):  # a program reads it, not a terminal
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    for form in asked:
        print(document(form), end="")
    return bool(asked)


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise NavmetricsError(f"cannot write {path}: {error.strerror}") from error
    print(f"Wrote {printable(str(path))}", file=sys.stderr)
