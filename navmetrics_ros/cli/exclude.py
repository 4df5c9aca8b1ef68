"""`navmetrics exclude`."""

import argparse
import sys
from collections.abc import Iterable
from datetime import timezone

from navmetrics_ros.cli import options, times
from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.mistyped import check_conditions
from navmetrics_ros.core.record import RUN_CHECKS, checked
from navmetrics_ros.errors import NoSuchRunsError, SettingsError
from navmetrics_ros.present.exclusions import exclusions_document, exclusions_text, span_text
from navmetrics_ros.present.formats import counted, printable
from navmetrics_ros.store import sources
from navmetrics_ros.store.history import History

_USAGE = """%(prog)s SOURCE RUN_ID... (--reason TEXT | --undo)
       %(prog)s SOURCE --since T --until T [--where NAME=VALUE] (--reason TEXT | --undo)
       %(prog)s SOURCE --span NUMBER --undo
       %(prog)s SOURCE --list [--json]"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    parser.add_argument("source", metavar="SOURCE", help="a store or a postgresql:// URL")
    # With "*", older Pythons would refuse ids that come after an option.
    parser.add_argument("ids", metavar="RUN_ID", nargs="+", default=[]).required = False
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--reason", metavar="TEXT", help="why; it is kept with the runs")
    action.add_argument("--undo", action="store_true", help="count the runs again")
    action.add_argument("--list", action="store_true", help="show what is excluded")
    when = "a date or time (in --timezone unless it says), or an age such as 2h"
    parser.add_argument(
        "--since", metavar="T", type=times.moment_text, help=f"runs started from then: {when}"
    )
    parser.add_argument(
        "--until", metavar="T", type=times.moment_text, help="and before then, now or later on"
    )
    options.add_where_options(parser)
    parser.add_argument(
        "--span",
        metavar="NUMBER",
        type=int,
        action="append",
        default=[],
        help="with --undo, a span as --list numbers it",
    )
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    by_time = bool(args.since or args.until or args.where)
    forms = {"run ids": args.ids, "--since, --until or --where": by_time, "--span": args.span}
    given = [name for name, value in (forms | {"--list": args.list}).items() if value]
    if len(given) > 1:
        raise SettingsError(f"give either {given[0]}, or {given[1]}, not both")
    if not given:
        raise SettingsError("say which runs: their ids, --since and --until, or --span to undo")
    if args.span and not args.undo:
        raise SettingsError("--span goes with --undo; to change a span, undo it and give it anew")
    if args.json and not args.list:
        raise SettingsError("--json goes with --list")
    reason = None if args.reason is None else args.reason.strip()
    if reason == "":
        raise SettingsError("--reason must say why")
    for fields in ({"excluded": reason}, *({"id": run_id} for run_id in args.ids)):
        checked(fields, RUN_CHECKS)
    if args.list:
        _list(args)
    elif args.ids:
        _by_id(args, reason)
    elif reason:
        _add(args, _span_from(args, reason))
    else:
        _undo(args)
    return 0


def _span_from(args: argparse.Namespace, reason: str = "") -> Exclusion:
    if not (args.since and args.until):
        raise SettingsError("a span needs both --since and --until")
    zone, conditions = options.zone_from(args), options.conditions(args.where)
    since, until = (times.moment(text, zone) for text in (args.since, args.until))
    if not all(1970 <= end.year < 9999 for end in (since, until)):
        raise SettingsError("--since and --until must lie in the years 1970 to 9998")
    since, until = since.astimezone(timezone.utc), until.astimezone(timezone.utc)
    if since >= until:
        raise SettingsError("--since must be before --until")
    for text in (text for each in conditions for text in (each.name, *each.values)):
        if "\0" in text or text != text.encode(errors="replace").decode():
            raise SettingsError(f"--where: {text[:100]!r} is not text")
    return Exclusion(0, since, until, reason, conditions, zone)


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"warning: {printable(note)}", file=sys.stderr)


def _by_id(args: argparse.Namespace, reason: str | None) -> None:
    sources.exclude(args.source, args.ids, reason)
    ids, covered = set(args.ids), set[str]()
    with sources.stored_history(args.source) as history:
        for span in () if reason else history.exclusions():
            runs = (run for run_id in ids for run, _ in history.find([run_id]))
            if inside := {run.id for run in runs if span.covers(run)}:
                _warn([f"span {span.number} still excludes {counted(len(inside))} of these"])
                covered |= inside
    print(f"Runs {'excluded' if reason else 'counted again'}: {len(ids - covered)}")


def _add(args: argparse.Namespace, span: Exclusion) -> None:
    number, new = sources.add_span(args.source, span)
    with sources.stored_history(args.source, span.zone) as history:
        _warn(_unmatched(history, span))
        count = history.count_covered(span)
    print(
        f"{'Excluded' if new else 'Already excluded'} as span {number}: "
        f"{span_text(span, options.zone_from(args))}. It covers {counted(count)} so far."
    )


def _unmatched(history: History, span: Exclusion) -> list[str]:
    """What may be mistyped, or may yet arrive."""
    notes = []
    for condition in span.conditions:
        try:
            notes += check_conditions(history.outlines, [condition], span.zone)
        except NoSuchRunsError as error:
            notes.append(f"so far, {error}")
    return notes


def _undo(args: argparse.Namespace) -> None:
    scope = None if args.span else _span_from(args).scope
    with sources.stored_history(args.source) as history:
        spans = [s for s in history.exclusions() if s.number in args.span or s.scope == scope]
    if (unknown := set(args.span) - {span.number for span in spans}) or not spans:
        which = min(unknown) if unknown else "with just these times and conditions"
        raise SettingsError(f"there is no span {which}; --list shows them. Nothing was changed")
    sources.remove_spans(args.source, spans)
    for span in spans:
        print(f"Undid span {span.number}: {span_text(span, options.zone_from(args))}.")


def _list(args: argparse.Namespace) -> None:
    with sources.stored_history(args.source) as history:
        spans = [(span, history.count_covered(span)) for span in history.exclusions()]
        runs = list(history.runs_excluded_by_id())
        _warn(history.notes())
    if args.json:
        options.print_json(exclusions_document(spans, runs, options.zone_from(args)))
    else:
        print(exclusions_text(spans, runs, options.zone_from(args)))
