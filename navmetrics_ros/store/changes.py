"""What a node has to write to its store, one change at a time."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core import values as check
from navmetrics_ros.core.record import (
    MAX_STORED_BYTES,
    checked,
    json_from_text,
    run_from_dict,
    run_to_dict,
    to_json,
)
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.store.maps import packed_map, unpacked_map
from navmetrics_ros.store.uptime import Beats

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap

CHECKPOINT_LINE = b'{"checkpoint":'


@dataclass(frozen=True, eq=False)
class StoreChange:
    """Finished runs, the runs under way, a map, heartbeats, or the label of a new tally.

    `writer` stands for one life of a node, which numbers its changes from 1. `pid` is that node's.
    """

    writer: str
    number: int
    pid: int
    runs: tuple[Run, ...] = ()
    checkpoint: tuple[Run, ...] | None = None
    grid: "OccupancyMap | None" = None
    reset: str | None = None
    alive: tuple[str, Beats] | None = None  # with their robot


def change_to_line(change: StoreChange) -> bytes:
    fields: dict[str, Any] = {}
    if change.checkpoint is not None:
        fields["checkpoint"] = list(map(run_to_dict, change.checkpoint))
    if change.runs:
        fields["runs"] = list(map(run_to_dict, change.runs))
    if grid := change.grid:
        fields["grid"] = [grid.id, base64.b64encode(packed_map(grid)).decode()]
    if change.reset is not None:
        fields["reset"] = change.reset
    if change.alive:
        fields["alive"] = [change.alive[0], *change.alive[1]]
    return to_json(fields | {"number": change.number, "pid": change.pid}).encode() + b"\n"


def _grid(pair: Any) -> "OccupancyMap | None":
    map_id, text = pair
    return unpacked_map(map_id, base64.b64decode(text))


def _alive(fields: Any) -> tuple[str, Beats]:
    robot, boot, *times_s = fields
    return check.text(robot), Beats(check.text(boot), *map(check.number, times_s))


_CHECKS = {
    "number": check.count,
    "pid": check.count,
    "runs": check.listed(run_from_dict),
    "checkpoint": check.listed(run_from_dict),
    "grid": _grid,
    "reset": check.text,
    "alive": _alive,
}


def change_from_line(writer: str, line: bytes) -> StoreChange:
    data = json_from_text(line, MAX_STORED_BYTES)
    fields = checked(data, _CHECKS) if isinstance(data, dict) else {}
    if len(fields) != 3 or not fields.keys() >= {"number", "pid"}:
        raise RecordError("not a change that this version knows")
    return StoreChange(writer, **fields)


def without_repeats(changes: Sequence[StoreChange]) -> list[StoreChange]:
    """Of the changes that hold one series of heartbeats, the last holds it all."""
    series = {(c.writer, c.alive[1].first_s): c for c in changes if c.alive}
    return [c for c in changes if not c.alive or series[c.writer, c.alive[1].first_s] is c]


def ended(changes: Sequence[StoreChange]) -> list[StoreChange]:
    """The changes of a node that died: what it last had under way is finished, as interrupted."""
    done, last = [], None
    for change in without_repeats(changes):
        if change.checkpoint is None:
            done.append(change)
        else:
            last = change
    if last is None:
        return done
    finished = {run.id for change in done if change.number > last.number for run in change.runs}
    if cut_short := tuple(run for run in last.checkpoint or () if run.id not in finished):
        done.append(replace(last, runs=cut_short, checkpoint=None))
    return sorted(done, key=lambda change: change.number)
