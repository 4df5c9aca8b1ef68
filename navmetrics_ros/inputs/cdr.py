"""The busiest messages, read straight from little-endian CDR.

Building a whole message object costs many times what the engine then does with it. Each reader
gives what its twin in `fields` or `contacts` gives, and raises on bytes that are cut short.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import hypot
from struct import Struct, error

import numpy as np

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.pose.rigid import yaw_of
from navmetrics_ros.core.run import Kind
from navmetrics_ros.inputs.contacts import Touch
from navmetrics_ros.inputs.fields import CHARGING, frame_name, scan_of

LITTLE_ENDIAN = b"\x00\x01"
_U32 = Struct("<I").unpack_from
_TIME = Struct("<iI").unpack_from
_HEADER = Struct("<iII").unpack_from
_POSE = Struct("<7d").unpack_from
_VECTOR = Struct("<3d").unpack_from
_TWIST = Struct("<2d24xd").unpack_from
_SWEEP = Struct("<f4xf8x2fI").unpack_from
_PROGRESS = Struct("<7diI8xh").unpack_from
_BATTERY = Struct("<f4x2f12xB3x").unpack_from
_new = tuple.__new__  # a named tuple's own constructor is slow


class LayoutError(Exception):
    """The bytes may be of another version of the type, which only its definition can read."""


def _align8(at: int) -> int:
    return at + (4 - at) % 8  # offsets count from after the 4-byte encapsulation header


def _string(raw: bytes, at: int) -> tuple[bytes, int]:
    at += -at % 4
    end = at + 4 + _U32(raw, at)[0]
    return raw[at + 4 : end - 1], end


@lru_cache(maxsize=1024)
def _frame(name: bytes) -> str:
    return frame_name(name.decode())


def _count(raw: bytes, at: int) -> tuple[int, int]:
    at += -at % 4
    return _U32(raw, at)[0], at + 4


def _seconds(sec: int, nanosec: int) -> float:
    return sec + nanosec * 1e-9 if nanosec < 1_000_000_000 else 0.0


def _header(raw: bytes, at: int) -> tuple[float, str, int]:
    """The stamp, the frame, and where they end."""
    sec, nanosec, size = _HEADER(raw, at)
    end = at + 12 + size
    return _seconds(sec, nanosec), _frame(raw[at + 12 : end - 1]), end


def odometry_reader() -> Callable[[bytes], obs.Pose]:
    """One topic's frames never change, so where its numbers lie is worked out once."""
    names, frame_id, child_id, unpack = b"\xff", "", "", _TIME

    def read(raw: bytes) -> obs.Pose:
        nonlocal names, frame_id, child_id, unpack
        if not raw.startswith(names, 12):
            frame, at = _string(raw, 12)
            child, at = _string(raw, at)
            layout = Struct(f"<4xiI{_align8(at) - 12}x7d288x2d320x")
            frame_id, child_id = _frame(frame), _frame(child)
            names, unpack = raw[12:at], layout.unpack_from
        sec, nanosec, x, y, z, qx, qy, qz, qw, vx, vy = unpack(raw)
        stamp_s, yaw = _seconds(sec, nanosec), yaw_of(qx, qy, qz, qw)
        tilted = (qx, qy, qz, qw) if qx or qy else None
        return _new(obs.Pose, (stamp_s, x, y, yaw, hypot(vx, vy), frame_id, child_id, z, tilted))

    return read


def read_links(raw: bytes) -> tuple[obs.Transform, ...]:
    count, at = _count(raw, 4)
    links = []
    for _ in range(count):
        stamp_s, parent, at = _header(raw, at)
        child, at = _string(raw, at)
        at = _align8(at)
        x, y, z, qx, qy, qz, qw = _POSE(raw, at)
        yaw, tilted = yaw_of(qx, qy, qz, qw), (qx, qy, qz, qw) if qx or qy else None
        links.append(_new(obs.Transform, (parent, _frame(child), x, y, yaw, z, tilted, stamp_s)))
        at += 56
    return tuple(links)


def read_plan(raw: bytes) -> obs.Plan:
    frame, at = _string(raw, 12)
    count, at = _count(raw, at)
    points = []
    for _ in range(count):
        at = _align8(at + 12 + _U32(raw, at + 8)[0])
        points.append(_POSE(raw, at)[:2])
        at += 56
    return obs.Plan(tuple(points), _frame(frame))


def read_feedback(raw: bytes, kind: Kind) -> obs.Feedback:
    """The fields that both of Nav2's navigate actions begin with, in every distro."""
    stamp_s, frame, at = _header(raw, 20)
    x, y, z, qx, qy, qz, qw, sec, nanosec, recoveries = _PROGRESS(raw, _align8(at))
    yaw, tilted = yaw_of(qx, qy, qz, qw), (qx, qy, qz, qw) if qx or qy else None
    pose = _new(obs.Pose, (stamp_s, x, y, yaw, 0.0, frame, "", z, tilted))
    return _new(obs.Feedback, (raw[4:20].hex(), recoveries, _seconds(sec, nanosec), pose, kind))


def read_battery(raw: bytes) -> obs.Battery:
    """A bag that was converted from ROS 1 may lack the temperatures, so the length is checked."""
    try:
        stamp_s, _, at = _header(raw, 4)
        at += -at % 4
        volts, amps, charge_ah, status = _BATTERY(raw, at)
        at += 32
        for size in (4, 4, 1, 1):  # the cells' voltages and temperatures, and two strings
            count, at = _count(raw, at)
            at += count * size
    except error as cut_short:
        raise LayoutError from cut_short
    if not 0 <= len(raw) - at < 4:
        raise LayoutError
    return obs.Battery(stamp_s, volts, amps, charge_ah, CHARGING.get(status))


def read_scan(raw: bytes) -> obs.Scan:
    stamp_s, frame, at = _header(raw, 4)
    at += -at % 4
    *layout, count = _SWEEP(raw, at)
    ranges = np.frombuffer(raw, "<f4", count, at + 32)
    return scan_of(stamp_s, frame, tuple(layout), ranges)


def read_command(raw: bytes, *, stamped: bool) -> obs.Command:
    x, y, turn_rad_s = _TWIST(raw, _align8(_string(raw, 12)[1]) if stamped else 4)
    return obs.Command(hypot(x, y), turn_rad_s)


def read_tree_log(raw: bytes) -> obs.TreeLog:
    count, at = _count(raw, 12)
    changes = []
    for _ in range(count):
        name, at = _string(raw, at + 8)
        # From Jazzy on a uid follows. Without one, a status's length and first letter do.
        after = at + -at % 4
        if not (0 < _U32(raw, after)[0] < 10 and raw[after + 4 : after + 5].isupper()):
            at += at % 2 + 2
        before, at = _string(raw, at)
        now, at = _string(raw, at)
        changes.append((name.decode(), before.decode(), now.decode()))
        at += -at % 4
    if at > len(raw) + 3:
        raise ValueError("it is cut short")
    return obs.TreeLog(tuple(changes))


def _doubles(raw: bytes, at: int, size: int) -> tuple[range, int]:
    """Where each item of a sequence of `size` bytes of float64 lies, and where it ends."""
    count, at = _count(raw, at)
    at = _align8(at) if count else at
    return range(at, at + count * size, size), at + count * size


def _gz_touches(raw: bytes) -> Iterator[Touch]:
    count, at = _count(raw, _string(raw, 12)[1])
    for _ in range(count):
        first, at = _string(raw, _align8(at) + 8)
        second, at = _string(raw, _align8(at + 1) + 8)
        _, at = _doubles(raw, at + 1, 24)
        normals, at = _doubles(raw, at, 24)
        _, at = _doubles(raw, at, 8)
        wrenches, at = _count(raw, at)
        forces = []
        for _ in range(wrenches):
            _, at = _string(raw, at + 8)
            for _body in range(2):
                at = _count(raw, _string(raw, at)[1])[1]
            at = _align8(at)
            forces.append(_VECTOR(raw, at))
            at += 96
        yield Touch(first.decode(), second.decode(), [_VECTOR(raw, n) for n in normals], forces)


def read_gz_contacts(raw: bytes) -> tuple[float, list[Touch]]:
    return _seconds(*_TIME(raw, 4)), list(_gz_touches(raw))
