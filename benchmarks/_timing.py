"""Wall times, for the benchmarks of a fleet."""

import statistics
import time
from collections.abc import Callable


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_s(action: Callable[[], object], rounds: int = 3) -> float:
    return statistics.median(timed(action) for _ in range(rounds))
