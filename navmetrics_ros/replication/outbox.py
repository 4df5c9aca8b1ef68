"""The runs of a store that a database or a monitor does not have yet."""

import base64
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from navmetrics_ros.core.record import MAX_RECORD_BYTES
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.replication.first_release import first_release_takes
from navmetrics_ros.store.maps import MAX_FORWARDED_BYTES
from navmetrics_ros.store.records import Indexed, Parcel, own_run, parsed
from navmetrics_ros.store.sqlite import Store, forwarding, stretches

MAX_NAME_BYTES = 500  # three of them fit one index entry of PostgreSQL
# Small, as a monitor's page is made by the thread that saves the evaluator's runs.
_MONITOR_RUNS = 50
_MONITOR_STRETCHES = 500
_MONITOR_BYTES = 200_000
_SENT = ("id", "revision", "ended_s", "record", "plots")


class Page(NamedTuple):
    """A robot's changes up to number `upto`. `pending` more follow."""

    parcels: list[Parcel]
    refused: list[tuple[str, str]]
    upto: int
    pending: int


def next_page(store: Store, robot: str, after: int, *, runs: int, size: int) -> Page:
    """About `size` bytes of what changed after `after`. Runs that are unfit to send are refused."""
    parcels, refused, upto = [], [], after
    for change in forwarding.changes(store, robot, after, runs, size):
        upto = change.number
        try:
            parcels.append(_parcel(change, robot))
        except (RecordError, UnicodeDecodeError) as error:
            refused.append((change.id, str(error)))
            forwarding.refuse(store, robot, change.id, str(error))
    return Page(parcels, refused, upto, forwarding.count_changes(store, robot, upto))


def _parcel(change: forwarding.StoredChange, robot: str) -> Parcel:
    _, run_id, revision, label, job, ended_s, scored, record, plots, indexed = change
    if len(record) + len(plots or b"") > MAX_RECORD_BYTES:
        raise RecordError(f"larger than {MAX_RECORD_BYTES} bytes")
    if indexed is None:
        if isinstance(run := own_run(run_id, robot, record), RecordError):
            raise run
        label, job, scored, indexed = run.label, run.job, run.scored, Indexed.of(run)
    if max(len(run_id.encode()), len(label.encode()), len((job or "").encode())) > MAX_NAME_BYTES:
        raise RecordError(f"its id, label or job is longer than {MAX_NAME_BYTES} bytes")
    texts = record.decode(), plots.decode() if plots else None
    return Parcel(run_id, robot, revision, label, job, ended_s, bool(scored), *texts, indexed)


def answer_monitor(store: Store, request: Mapping[str, Any]) -> dict[str, Any]:
    """The page that a monitor asks for, with what our clock reads.

    Its request confirms the page before, except for the runs that it names as `not_taken`.
    """
    robot, target = request["robot"], f"monitor {request['monitor']}"
    with store.transaction():
        store.follow_clock()
        forwarding.set_held(store, target, dict.fromkeys(request.get("not_taken", ()), True))
        forwarding.confirm(store, target, robot, request["after"])
    page = next_page(store, robot, request["after"], runs=_MONITOR_RUNS, size=_MONITOR_BYTES)
    reports_refusals = "not_taken" in request
    held = {p.id: not (reports_refusals or _first_release_takes(p)) for p in page.parcels}
    if held:
        with store.transaction():
            forwarding.set_held(store, target, held)
    packed = forwarding.packed_map_of(store, request.get("map_id", ""), MAX_FORWARDED_BYTES)
    uptime = stretches.changed(store, robot, request.get("uptime_after", 0), _MONITOR_STRETCHES)
    return page._asdict() | {
        **({"uptime": uptime._asdict()} if "uptime_after" in request else {}),
        "parcels": [{name: getattr(p, name) for name in _SENT} for p in page.parcels],
        "map": base64.b64encode(packed or b"").decode(),
        "now_s": time.time(),
    }


def _first_release_takes(parcel: Parcel) -> bool:
    run = parsed(parcel.record, parcel.plots)
    return isinstance(run, Run) and first_release_takes(run)
