"""Many poses in a row, as columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.core.observations import Pose

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class PoseBlock(NamedTuple):
    """One topic's poses, all in the same frames. `x` is NaN for a message that is no such pose."""

    stamp_s: Floats
    x: Floats
    y: Floats
    yaw: Floats
    speed_m_s: Floats
    pose: Callable[[int], Pose]  # the whole of one, by its index
