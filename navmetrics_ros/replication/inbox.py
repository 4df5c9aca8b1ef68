"""Stores the runs that reach a monitor from robots' evaluators."""

import hashlib
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import checked, json_from_text, run_from_dict, run_from_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.replication.outbox import Page, refuse
from navmetrics_ros.store import clock
from navmetrics_ros.store.sqlite import ALIVE, Relayed, Store


def change_number(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 1 << 62:
        raise ValueError("must be a whole number")
    return value


_PARCEL = {
    "id": check.text,
    "revision": change_number,
    "ended_s": check.number,
    "record": lambda text: check.mapping(json_from_text(text)),
    "plots": lambda text: check.mapping(json_from_text(text)),
}
_PAGE = {
    "parcels": check.listed(check.mapping),
    "refused": check.listed(lambda pair: tuple(check.listed(check.text)(pair)[:2])),
    "upto": change_number,
    "pending": check.count,
    "now_s": check.number,
}


def page_to_dict(page: Page) -> dict[str, Any]:
    """A page as an evaluator sends it, with what its clock reads."""
    parcels = [{key: getattr(parcel, key) for key in _PARCEL} for parcel in page.parcels]
    return page._asdict() | {"parcels": parcels, "now_s": time.time()}


def _keep(store: Store, run: Run, relayed: Relayed) -> None:
    for robot, revision in store.query("SELECT robot, revision FROM runs WHERE id = ?", run.id):
        if robot != run.robot:
            raise RecordError(f"its id is that of a run of {robot}")
        # With no revision, this is the evaluator's own store and it holds the original.
        if revision is None or revision > relayed.revision:
            return
    if not store.query("SELECT 1 FROM pruned WHERE id = ?", run.id):
        store.save([run], relayed)


def receive_run(store: Store, sender: str, text: str) -> str | None:
    """Store a run from the `run` topic. Returns the reason, where it is newly refused."""
    try:
        run = run_from_json(text)
        _keep(store, run if run.robot else replace(run, robot=sender), Relayed())
    except RecordError as error:
        # By its id where it shows one, as the backlog may bring the same run.
        named = re.search(r'"id":\s*"([^"\\]+)"', text[:500])
        key = named[1] if named else hashlib.sha256(text.encode()).hexdigest()
        return str(error) if refuse(store, sender, key, str(error)) else None
    return None


def receive_page(store: Store, robot: str, cursor: str, data: Mapping[str, Any]) -> None:
    """Store a page together with its last change, which goes under the meta key `cursor`."""
    page = checked(data, _PAGE)
    if page.keys() != _PAGE.keys() or any(len(pair) < 2 for pair in page["refused"]):
        raise RecordError("a page of the backlog is incomplete")
    now_s = time.time()
    with store.transaction():
        for item in page["parcels"]:
            try:
                parcel = checked(item, _PARCEL)
                run = run_from_dict(parcel.get("record", {}) | parcel.get("plots", {}))
                ended_s = parcel.get("ended_s", page["now_s"])
                ended_s = clock.translated(ended_s, theirs_s=page["now_s"], ours_s=now_s)
                _keep(store, run, Relayed(ended_s, parcel.get("revision", 0)))
            except RecordError as error:
                refuse(store, robot, ascii(item.get("id")).strip("'")[:500], str(error))
        for run_id, reason in page["refused"]:
            refuse(store, robot, run_id, reason)
        store.enrol(robot)
        # An idle robot's page must write nothing: a fleet sends hundreds a second.
        store.query(
            "UPDATE robots SET pending = ?1, clock_offset_s = ?2 WHERE robot = ?3 "
            "AND (pending != ?1 OR coalesce(abs(clock_offset_s - ?2) > 2, 1))",
            *(page["pending"], round(page["now_s"] - now_s), robot),
        )
        if store.meta(cursor) != str(page["upto"]):
            store.set_meta(cursor, str(page["upto"]))


def note_alive(
    store: Store, heard: Mapping[str, float], origins: Mapping[str, Sequence[str]]
) -> None:
    """When each robot was last heard, and the store of each evaluator that now uses its name."""
    with store.transaction():
        for robot, heard_s in heard.items():
            store.set_meta(ALIVE + robot, str(heard_s))
            for origin in origins.get(robot, ())[:1]:
                store.query("UPDATE robots SET origin = ? WHERE robot = ?", origin, robot)
            if len(origins.get(robot, ())) > 1:
                store.query("UPDATE robots SET clash_s = ? WHERE robot = ?", heard_s, robot)
