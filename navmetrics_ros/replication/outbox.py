"""The runs of a store that a database or a monitor does not have yet."""

from typing import NamedTuple

from navmetrics_ros.core.record import MAX_RECORD_BYTES
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.ledger import parsed
from navmetrics_ros.store.sqlite import Store

MAX_NAME_BYTES = 500  # three of them fit one index entry of PostgreSQL


class Parcel(NamedTuple):
    """A run as it is stored. `record` and `plots` are JSON."""

    id: str
    revision: int
    label: str
    job: str | None
    ended_s: float
    scored: bool
    record: str
    plots: str | None


class Page(NamedTuple):
    """A robot's changes up to number `upto`. `pending` more follow."""

    parcels: list[Parcel]
    refused: list[tuple[str, str]]
    upto: int
    pending: int


def next_page(store: Store, robot: str, after: int, *, runs: int, size: int) -> Page:
    """About `size` bytes of what changed after `after`. Runs that are unfit to send are refused."""
    later = "FROM runs WHERE robot = ? AND change > ?"
    rows = store.query(
        "SELECT change, id, coalesce(revision, change), label, job, ended_s, scored = 1, record, "
        f"plots {later} ORDER BY change LIMIT ?",
        *(robot, after, runs),
    )
    parcels, refused, upto = [], [], after
    for change, *fields in rows:
        if size <= 0:
            break
        parcel, upto = Parcel(*fields), change
        length = len(parcel.record) + len(parcel.plots or "")
        if fault := _fault(parcel, robot, length):
            refused.append((parcel.id, fault))
            refuse(store, robot, parcel.id, fault)
        else:
            parcels.append(parcel)
            size -= length
    ((pending,),) = store.query(f"SELECT count(*) {later}", robot, upto)
    return Page(parcels, refused, upto, pending)


def _fault(parcel: Parcel, robot: str, length: int) -> str | None:
    if length > MAX_RECORD_BYTES:
        return f"larger than {MAX_RECORD_BYTES} bytes"
    run = parsed(parcel.record)
    if isinstance(run, RecordError):
        return str(run)
    if (run.id, run.robot) != (parcel.id, robot):
        return "its record names another run or robot"
    if any(len(name.encode()) > MAX_NAME_BYTES for name in (run.id, run.label, run.job or "")):
        return f"its id, label or job is longer than {MAX_NAME_BYTES} bytes"
    return None


def refuse(store: Store, robot: str, run_id: str, reason: str) -> bool:
    """Count a refusal, once however often the run is offered. Returns whether it is new."""
    with store.transaction():
        if store.query("SELECT 1 FROM refusals WHERE robot = ? AND id = ?", robot, run_id):
            return False
        store.query("INSERT INTO refusals VALUES (?, ?)", robot, run_id)
        store.enrol(robot)
        store.query(
            "UPDATE robots SET refused = refused + 1, refusal = ? WHERE robot = ?",
            *(" ".join(reason.split())[:200], robot),
        )
    return True


def confirmed(store: Store, target: str, robot: str) -> int | None:
    """The last change of this robot that the target is known to hold."""
    rows = store.query("SELECT change FROM forwards WHERE target = ? AND robot = ?", target, robot)
    return rows[0][0] if rows else None


def confirm(store: Store, target: str, robot: str, change: int) -> None:
    """From the first call on, pruning keeps what the target has not confirmed."""
    if confirmed(store, target, robot) != change:
        store.query("INSERT OR REPLACE INTO forwards VALUES (?, ?, ?)", target, robot, change)
