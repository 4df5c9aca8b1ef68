"""Many Odometry messages at once, read straight from little-endian CDR."""

import struct
from collections.abc import Sequence

import numpy as np

from navmetrics_ros.core.pose.block import PoseBlock
from navmetrics_ros.inputs import cdr

_U32 = struct.Struct("<I").unpack_from
_FRAMES_AT = 12
_TWIST_AT = 56 + 288  # after the pose and its covariance
_MAX_BYTES = 4096


def read_odometry_block(raws: Sequence[bytes]) -> PoseBlock | None:
    """Those that are laid out like the middle one, or None if that one cannot be read."""
    read, model = cdr.odometry_reader(), raws[len(raws) // 2]
    if not model.startswith(cdr.LITTLE_ENDIAN) or len(model) > _MAX_BYTES:
        return None
    try:
        read(model)
    except (struct.error, ValueError):
        return None
    size = len(model)
    if set(map(len, raws)) != {size}:
        raws = [raw if len(raw) == size else bytes(size) for raw in raws]
    table = np.frombuffer(b"".join(raws), np.uint8).reshape(-1, size)
    fixed, at = _layout(model)
    alike = (table[:, fixed] == np.frombuffer(model, np.uint8)[fixed]).all(axis=1)

    def columns(kind: str, at: int, count: int) -> np.ndarray:
        end = at + count * np.dtype(kind).itemsize
        return np.ascontiguousarray(table[:, at:end]).view(kind).T.copy()

    (sec,), (nanosec,) = columns("<i4", 4, 1), columns("<u4", 8, 1)
    x, y, _, qx, qy, qz, qw = columns("<f8", at, 7)
    with np.errstate(all="ignore"):
        return PoseBlock(
            stamp_s=np.where(nanosec < 1_000_000_000, sec + nanosec * 1e-9, 0.0),
            x=np.where(alike, x, np.nan),
            y=y,
            yaw=np.arctan2(2 * (qw * qz + qx * qy), qw * qw + qx * qx - qy * qy - qz * qz),
            speed_m_s=np.hypot(*columns("<f8", at + _TWIST_AT, 2)),
            pose=lambda index: read(raws[index]),
        )


def _layout(raw: bytes) -> tuple[list[int], int]:
    """Which bytes give the encoding and the frames, and where the pose is. Padding is garbage."""
    fixed, at = [0, 1], _FRAMES_AT
    for _ in range(2):
        at += -at % 4
        end = at + 4 + _U32(raw, at)[0]
        fixed += range(at, end)
        at = end
    return fixed, at + (4 - at) % 8
