"""A store's heartbeat histories.

Each stretch notes the boot in which it was placed in time, and moves if that boot's clock is set.
"""

import secrets
import time
from collections.abc import Iterable
from math import inf

from navmetrics_ros.core.spans import Span, merged, without
from navmetrics_ros.core.uptime import GRACE_S
from navmetrics_ros.store import clock
from navmetrics_ros.store.sqlite.file import SqliteFile
from navmetrics_ros.store.uptime import Beats, Stretch, UptimePage, placed

_OF_ROBOT = "FROM stretches WHERE robot = ?"


def is_doubtful(file: SqliteFile, robot: str, boot: str, end_s: float) -> bool:
    """Whether a boot's clock was never set, or reads a time before the history began."""
    reads_s = time.time() if boot == clock.boot()[0] else end_s
    sql = f"SELECT start_s {_OF_ROBOT} AND boot != ? AND NOT doubtful ORDER BY end_s LIMIT 1"
    return end_s < clock.EARLIEST_S or reads_s < (file.value(sql, robot, boot) or 0.0)


def _last_change(file: SqliteFile, robot: str) -> int:
    return int(file.value(f"SELECT max(change) {_OF_ROBOT}", robot) or 0)


def _put(
    file: SqliteFile, robot: str, key: int, span: Span, boot: str | None, booted_s: float | None
) -> None:
    # By the clock where that is higher, so a store restored from a backup reuses no number.
    change = max(_last_change(file, robot) + 1, round(time.time() * 1e6))
    doubtful = boot is not None and is_doubtful(file, robot, boot, span[1])
    file.query(
        "INSERT OR REPLACE INTO stretches VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(robot, key, *span, change, boot, booted_s, doubtful),
    )


def follow_clock(file: SqliteFile, boot: str, booted_s: float) -> None:
    """Move a boot's stretches to where its clock now puts them."""
    rows = "SELECT robot, id, start_s, end_s, booted_s FROM stretches WHERE boot = ?1 AND booted_s"
    sql = f"{rows} < ?2 - ?3 UNION ALL {rows} > ?2 + ?3"
    for robot, key, start_s, end_s, known_s in file.query(sql, boot, booted_s, clock.JITTER_S):
        step_s = booted_s - known_s
        _put(file, robot, key, (start_s + step_s, end_s + step_s), boot, booted_s)


def add_beats(file: SqliteFile, robot: str, beats: Beats, *, begin: bool = True) -> None:
    """Lengthen the stretch that they follow. Only with `begin` can they be a new one."""
    beats = beats.by_clock_now()
    follow_clock(file, beats.boot, beats.booted_s)
    start_s, end_s = beats.span
    # An earlier boot's stretch may be by another clock, and would move with this one.
    rows = file.query(
        f"SELECT id, start_s, end_s {_OF_ROBOT} AND end_s >= ? AND start_s <= ? AND boot = ? "
        "ORDER BY end_s DESC LIMIT 1",
        *(robot, start_s - GRACE_S, start_s + clock.JITTER_S, beats.boot),
    )
    if rows or begin:
        key, start_s, known_s = rows[0] if rows else (secrets.randbits(53), start_s, -inf)
        if end_s > known_s:
            _put(file, robot, key, (start_s, end_s), beats.boot, beats.booted_s)


def add_spans(file: SqliteFile, robot: str, spans: Iterable[Span]) -> None:
    """They belong to no boot. Their start names them, so one that has grown replaces itself."""
    sql = "SELECT start_s, end_s FROM uptime WHERE robot = ? AND end_s >= ? AND start_s < ?"
    for span in merged(spans):
        if without([span], merged(file.query(sql, robot, *span))):
            _put(file, robot, abs(round(span[0] * 1000)), span, None, None)


def changed(file: SqliteFile, robot: str, after: int, most: int) -> UptimePage:
    """The stretches that began, grew or moved after change number `after`."""
    if after > _last_change(file, robot):  # this store was restored from a backup
        after = 0
    rows = file.query(
        "SELECT id, start_s, end_s - start_s, coalesce(boot = ?, 0), doubtful, change "
        f"{_OF_ROBOT} AND change > ? ORDER BY change LIMIT ?",
        *(clock.boot()[0], robot, after, most),
    )
    stretches = [
        Stretch(key, None if doubtful and not this_boot else start_s, length_s, bool(this_boot))
        for key, start_s, length_s, this_boot, doubtful, _ in rows
    ]
    return UptimePage(stretches, rows[-1][-1] if rows else after)


def receive(file: SqliteFile, robot: str, stretches: Iterable[Stretch], theirs_s: float) -> None:
    """Add the stretches of another store, whose clock reads `theirs_s`."""
    now_s, this_boot = time.time(), clock.boot()
    follow_clock(file, *this_boot)
    for stretch in stretches:
        sql = f"SELECT start_s, end_s, boot, booted_s {_OF_ROBOT} AND id = ?"
        rows = file.query(sql, robot, stretch.id)
        known = rows[0][:2] if rows else None
        if span := placed(stretch, known, theirs_s=theirs_s, ours_s=now_s):
            boot = rows[0][2:] if rows and not stretch.this_boot else this_boot
            _put(file, robot, stretch.id, span, *boot)
