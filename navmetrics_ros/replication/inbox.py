"""Stores the runs, maps and uptime that reach a monitor from robots' evaluators."""

import base64
import contextlib
import hashlib
import json
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import checked, run_from_json, to_json, with_plots
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store import clock
from navmetrics_ros.store.maps import unpacked_map
from navmetrics_ros.store.sqlite import Store, forwarding, stretches
from navmetrics_ros.store.sqlite.writer import Relayed
from navmetrics_ros.store.uptime import Stretch


def _change_number(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 1 << 62:
        raise ValueError("must be a whole number")
    return value


_REQUEST = dict.fromkeys(("monitor", "store_id", "robot"), check.text) | {
    "after": _change_number,
    "asked_s": check.number,
}
# The first release neither sends nor reads these.
_REQUEST_EXTRAS = {
    "not_taken": check.listed(check.text),
    "map_id": check.text,
    "uptime_after": _change_number,
}
_PARCEL = {
    "revision": _change_number,
    "ended_s": check.number,
    "record": run_from_json,
}
_PAGE = {
    "parcels": check.listed(check.mapping),
    "refused": check.listed(lambda pair: tuple(check.listed(check.text)(pair)[:2])),
    "upto": _change_number,
    "pending": check.count,
    "now_s": check.number,
}


def request_from(data: Mapping[str, Any]) -> dict[str, Any] | None:
    """A monitor's request, which the page that answers it repeats. None if it is incomplete."""
    request = checked(data, {**_REQUEST, **_REQUEST_EXTRAS})
    return request if request.keys() >= _REQUEST.keys() else None


class Position(NamedTuple):
    """How far a monitor has read one store.

    `not_taken` are the runs that it refused in the last page. An evaluator of the first release
    cannot be told of those, so it is first told to keep every run after `keep_after`.
    """

    after: int = 0
    not_taken: tuple[str, ...] = ()
    keep_after: int | None = None


def read_position(store: Store, key: str) -> Position:
    """The first release kept its positions under other keys. It refused or cut down runs that it
    did not understand, so after an upgrade everything is fetched again."""
    after, not_taken, keep_after = json.loads(store.meta(f"read:{key}") or to_json(Position()))
    return Position(after, tuple(not_taken), keep_after)


def next_request(store: Store, key: str, robot: str) -> dict[str, Any]:
    """What to ask of an evaluator: its next page, a map, and its uptime."""
    monitor, (after, not_taken, keep_after) = store.meta("store_id"), read_position(store, key)
    if keep_after is not None:  # as a second monitor, which never asks again
        return {"monitor": f"{monitor} (refused a run after {keep_after})", "after": keep_after}
    map_id = forwarding.wanted_map(store, robot)
    asked = {"monitor": monitor, "after": after, "not_taken": not_taken, "map_id": map_id}
    return asked | {"uptime_after": int(store.meta(f"uptime:{key}") or 0)}


def _is_news(store: Store, run: Run, revision: int) -> bool:
    robot, stored = forwarding.owner_of(store, run.id) or (run.robot, revision)
    if robot != run.robot:
        raise RecordError(f"its id is that of a run of {robot}")
    # With no revision, this is the evaluator's own store and it holds the original.
    return stored is not None and stored <= revision


def receive_run(store: Store, sender: str, text: str) -> str | None:
    """Store a run from the `run` topic. Returns the reason, where it is newly refused."""
    try:
        run = run_from_json(text)
        run = run if run.robot else replace(run, robot=sender)
        with store.transaction():
            if _is_news(store, run, 0):
                store.save([run], relayed={run.id: Relayed()})
    except RecordError as error:
        # By its id where it shows one, as the backlog may bring the same run.
        named = re.search(r'"id":\s*"([^"\\]+)"', text[:500])
        key = named[1] if named else hashlib.sha256(text.encode()).hexdigest()
        return str(error) if forwarding.refuse(store, sender, key, str(error)) else None
    return None


def receive_page(store: Store, key: str, data: Mapping[str, Any]) -> None:
    """Store the page that answers a request, together with the position that `key` names."""
    page, robot, now_s = checked(data, _PAGE), data["robot"], time.time()
    if page.keys() != _PAGE.keys() or any(len(pair) < 2 for pair in page["refused"]):
        raise RecordError("a page of the backlog is incomplete")
    before = read_position(store, key)
    if before.keep_after is not None:
        store.set_meta(f"read:{key}", to_json(before._replace(keep_after=None)))
        return
    with store.transaction():
        runs, relayed, not_taken = [], {}, []
        for item in page["parcels"]:
            try:
                run, came = _unpacked(item, page["now_s"], now_s)
                if _is_news(store, run, came.revision or 0):
                    runs.append(run)
                    relayed[run.id] = came
            except RecordError as error:
                not_taken.append(str(item.get("id"))[:500].encode(errors="replace").decode())
                forwarding.refuse(store, robot, not_taken[-1], str(error))
        if runs:
            store.save(runs, relayed=relayed)
            forwarding.want_maps(store, robot, {run.map_id for run in runs if run.map_id})
        for run_id, reason in page["refused"]:
            forwarding.refuse(store, robot, run_id, reason)
        if "map" in data and data.get("map_id"):
            _receive_map(store, robot, data["map_id"], data["map"])
        if "uptime" in data:
            _receive_uptime(store, key, robot, data["uptime"], page["now_s"])
        forwarding.note_page(store, robot, page["pending"], round(page["now_s"] - now_s))
        keep_after = before.after if not_taken and "map" not in data else None
        position = Position(page["upto"], tuple(not_taken), keep_after)
        if position != before:
            store.set_meta(f"read:{key}", to_json(position))


def _unpacked(item: Mapping[str, Any], theirs_s: float, ours_s: float) -> tuple[Run, Relayed]:
    parcel = checked(item, _PARCEL)
    if "record" not in parcel:
        raise RecordError("it has no record")
    run = with_plots(parcel["record"], str(item.get("plots") or "{}"))
    ended_s = clock.translated(parcel.get("ended_s", theirs_s), theirs_s=theirs_s, ours_s=ours_s)
    return run, Relayed(ended_s, parcel.get("revision", 0))


def _stretch(fields: Any) -> Stretch:
    key, start_s, length_s, this_boot = fields
    start_s = None if start_s is None else check.number(start_s)
    return Stretch(_change_number(key), start_s, check.amount(length_s), check.flag(this_boot))


_UPTIME = {"stretches": check.listed(_stretch), "upto": _change_number}


def _receive_uptime(store: Store, key: str, robot: str, data: Any, theirs_s: float) -> None:
    page = checked(check.mapping(data), _UPTIME)
    if page.keys() != _UPTIME.keys():
        raise RecordError("its uptime is incomplete")
    stretches.receive(store, robot, page["stretches"], theirs_s)
    if page["upto"] != int(store.meta(f"uptime:{key}") or 0):
        store.set_meta(f"uptime:{key}", str(page["upto"]))


def _receive_map(store: Store, robot: str, map_id: str, text: object) -> None:
    """A map that the robot no longer has is not asked for again until another run names it."""
    with contextlib.suppress(ValueError):
        if grid := unpacked_map(map_id, base64.b64decode(str(text))):
            store.save_map(grid)
    forwarding.stop_wanting_map(store, robot, map_id)
