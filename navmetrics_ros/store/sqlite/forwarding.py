"""What a store notes of the runs that it sends and receives."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from navmetrics_ros.store.records import Indexed, marks, shapes_in_force
from navmetrics_ros.store.sqlite.history import PLOTS, RECORD
from navmetrics_ros.store.sqlite.store import ALIVE, Store
from navmetrics_ros.store.sqlite.writer import enrol
from navmetrics_ros.store.uptime import Beats


class StoredChange(NamedTuple):
    """A run as it is stored, with the number of its last change."""

    number: int
    id: str
    revision: int
    label: str
    job: str | None
    ended_s: float
    scored: int
    record: bytes
    plots: bytes | None
    indexed: Indexed | None  # None unless this release has read or written this very record


class RobotNotes(NamedTuple):
    """What a store knows of a robot beside its runs. Times are on this computer's clock."""

    origin: str | None
    refused: int
    refusal: str | None
    pending: int
    clock_offset_s: float | None
    first_s: float
    arrived_s: float | None
    clash_s: float | None
    alive_s: float | None


def robots(store: Store) -> list[str]:
    return [robot for (robot,) in store.query("SELECT robot FROM robots ORDER BY robot")]


def robot_notes(store: Store, robot: str) -> RobotNotes:
    alive = "(SELECT CAST(value AS REAL) FROM meta WHERE key = ? || robot)"
    columns = ", ".join([*RobotNotes._fields[:-1], alive])
    return RobotNotes(
        *store.query(f"SELECT {columns} FROM robots WHERE robot = ?", ALIVE, robot)[0]
    )


def news_mark(store: Store) -> object:
    """Differs after a run, a heartbeat or a map, but not while a run is merely under way."""
    queries = (
        "SELECT * FROM robots",
        f"SELECT * FROM meta WHERE key GLOB '{ALIVE}*' OR key = 'store_id'",
        "SELECT count(*) FROM maps_by_id",
    )
    with store.transaction(write=False):
        return [store.query(sql) for sql in queries]


def changes(store: Store, robot: str, after: int, most: int, size: int) -> list[StoredChange]:
    """At most `most`, and none after the one that brings them to `size` bytes."""
    rows, at = [], StoredChange._fields.index("indexed")
    found = store.rows(
        "SELECT change, id, coalesce(revision, change), runs.label, job, ended_s, scored, "
        f"{RECORD}, {PLOTS}, terms.* FROM runs LEFT JOIN terms USING (n) "
        "WHERE runs.robot = ? AND change > ? ORDER BY change LIMIT ?",
        *(robot, after, most),
    )
    with closing(found):
        for row in found:
            rows.append(row)
            if (size := size - len(row[at - 2]) - len(row[at - 1] or b"")) <= 0:
                break
    used = {row[at] for row in rows}
    sql = f"SELECT id, shape FROM shapes WHERE id IN ({marks(used)})"
    shapes = shapes_in_force(store.query(sql, *used))
    widths = {key: shape.width for key, shape in shapes.items()}

    def indexed(terms: Sequence[Any]) -> Indexed | None:
        if shape := shapes.get(terms[0]):
            return Indexed(terms[5], terms[6], shape, terms[7 : 7 + widths[terms[0]]])
        return None

    return [StoredChange._make((*row[:at], indexed(row[at:]))) for row in rows]


def count_changes(store: Store, robot: str, after: int) -> int:
    return int(
        store.value("SELECT count(*) FROM runs WHERE robot = ? AND change > ?", robot, after)
    )


def refuse(store: Store, robot: str, run_id: str, reason: str) -> bool:
    """Count a refusal, once however often the run is offered. Returns whether it is new."""
    with store.transaction():
        if store.value("SELECT 1 FROM refusals WHERE robot = ? AND id = ?", robot, run_id):
            return False
        store.query("INSERT INTO refusals VALUES (?, ?)", robot, run_id)
        enrol(store, robot)
        store.query(
            "UPDATE robots SET refused = refused + 1, refusal = ? WHERE robot = ?",
            *(" ".join(reason.split())[:200], robot),
        )
    return True


def confirmed(store: Store, target: str, robot: str) -> int | None:
    """The last change of this robot that the target is known to have been given."""
    sql = "SELECT change FROM forwards WHERE target = ? AND robot = ?"
    change: int | None = store.value(sql, target, robot)
    return change


def confirm(store: Store, target: str, robot: str, change: int) -> None:
    """From the first call on, pruning keeps what the target has not confirmed."""
    if confirmed(store, target, robot) != change:
        store.query("INSERT OR REPLACE INTO forwards VALUES (?, ?, ?)", target, robot, change)


def set_held(store: Store, target: str, held: Mapping[str, bool]) -> None:
    """By id, whether pruning must keep a run for the target, whatever that has confirmed."""
    for run_id, hold in held.items():
        action = (
            "INSERT OR IGNORE INTO held VALUES" if hold else "DELETE FROM held WHERE (id, target) ="
        )
        store.query(f"{action} (?, ?)", run_id, target)


def owner_of(store: Store, run_id: str) -> tuple[str, int | None] | None:
    """A stored run's robot, and its revision in the store that it came from."""
    return next(iter(store.query("SELECT robot, revision FROM runs WHERE id = ?", run_id)), None)


def note_page(store: Store, robot: str, pending: int, clock_offset_s: int) -> None:
    """An idle robot's page must write nothing: a fleet sends hundreds a second."""
    enrol(store, robot)
    store.query(
        "UPDATE robots SET pending = ?1, clock_offset_s = ?2 WHERE robot = ?3 "
        "AND (pending != ?1 OR coalesce(abs(clock_offset_s - ?2) > 2, 1))",
        *(pending, clock_offset_s, robot),
    )


def note_alive(
    store: Store, heard: Mapping[str, float], origins: Mapping[str, Sequence[str]]
) -> None:
    """When each robot was last heard, and the store of each evaluator that now uses its name.

    Silence may be the link's fault or ours, and only the robot can tell. So being heard adds to
    a history that the robot forwards, and begins none.
    """
    with store.transaction():
        for robot, heard_s in heard.items():
            store.add_beats(robot, Beats.at(heard_s), begin=False)
            for origin in origins.get(robot, ())[:1]:
                store.query("UPDATE robots SET origin = ? WHERE robot = ?", origin, robot)
            if len(origins.get(robot, ())) > 1:
                store.query("UPDATE robots SET clash_s = ? WHERE robot = ?", heard_s, robot)


def map_ids(store: Store) -> list[str]:
    return [map_id for (map_id,) in store.query("SELECT id FROM maps_by_id")]


def packed_map_of(store: Store, map_id: str, most_bytes: int) -> bytes | None:
    sql = "SELECT packed FROM maps_by_id WHERE id = ? AND length(packed) <= ?"
    packed: bytes | None = store.value(sql, map_id, most_bytes)
    return packed


def want_maps(store: Store, robot: str, ids: Iterable[str]) -> None:
    for map_id in ids:
        store.query(
            "INSERT OR IGNORE INTO wanted_maps "
            "SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM maps_by_id WHERE id = ?2)",
            *(robot, map_id),
        )


def wanted_map(store: Store, robot: str) -> str | None:
    sql = "SELECT id FROM wanted_maps WHERE robot = ? AND id NOT IN (SELECT id FROM maps_by_id)"
    map_id: str | None = store.value(f"{sql} LIMIT 1", robot)
    return map_id


def stop_wanting_map(store: Store, robot: str, map_id: str) -> None:
    store.query("DELETE FROM wanted_maps WHERE robot = ? AND id = ?", robot, map_id)
