"""The `map` source in a process of its own, so that a search never holds up the node."""

import copy
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.source import MapSource

MAX_SEARCH_S = 120.0
_MAX_WAITING = 100


class MapWorker:
    """Runs the search process. `deliver` is called from another thread, once a query."""

    def __init__(self, settings: Settings, deliver: Callable[[Answer], None]) -> None:
        # The thread pickles only copies: the node may add a cached property to its own meanwhile.
        self._settings, self._deliver = copy.deepcopy(settings), deliver
        self._jobs: queue.SimpleQueue[tuple[RouteQuery, str]] = queue.SimpleQueue()
        self._grid: OccupancyMap | None = None
        self._sent: OccupancyMap | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def ask(self, query: RouteQuery, grid: OccupancyMap, map_frame: str) -> None:
        if self._jobs.qsize() >= _MAX_WAITING:
            self._deliver(Answer(query.token, reason="too many searches are waiting"))
            return
        self._grid = grid
        self._jobs.put((query, map_frame))
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def _serve(self) -> None:
        while True:
            query, map_frame = self._jobs.get()
            deadline = threading.Timer(MAX_SEARCH_S, self.close)
            deadline.daemon = True
            deadline.start()
            try:
                self._deliver(self._exchange(query, map_frame))
            except (OSError, EOFError, pickle.UnpicklingError):
                self.close()
                reason = f"the search ran out of memory, or took over {MAX_SEARCH_S:.0f} s"
                self._deliver(Answer(query.token, reason=reason))
            finally:
                deadline.cancel()

    def _exchange(self, query: RouteQuery, map_frame: str) -> Answer:
        process = self._process
        if process is None or process.poll() is not None:
            process = self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is the node's to handle
            )
            self._sent = None
        if process.stdin is None or process.stdout is None:
            raise OSError("the worker has no pipes")
        grid = self._grid
        changed, self._sent = None if grid is self._sent else copy.copy(grid), grid
        pickle.dump((self._settings, query, changed, map_frame), process.stdin)
        process.stdin.flush()
        answer: Answer = pickle.load(process.stdout)
        return answer


def _main() -> None:
    os.nice(5)  # navigation comes first
    source = None
    try:
        while True:
            settings, *job = pickle.load(sys.stdin.buffer)
            source = source or MapSource(settings)
            pickle.dump(source.answer(*job), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):  # the node is gone
        os._exit(0)


if __name__ == "__main__":
    _main()
