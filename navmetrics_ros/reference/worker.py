"""The `map` source in a process of its own, so that a search never holds up the node."""

import copy
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.source import MapSource, Terrain

MAX_SEARCH_S = 120.0
_IDLE_S = 60.0  # then its memory is given back, and the next goal starts another
_MAX_WAITING = 100
Masks = tuple[OccupancyMap, ...]


class MapWorker:
    """Runs the search process. `deliver` is called from another thread, once a query."""

    def __init__(
        self, settings: Settings, deliver: Callable[[Answer], None], idle_s: float = _IDLE_S
    ) -> None:
        self._idle_s = idle_s
        # The thread pickles only copies: the node may add a cached property to its own meanwhile.
        self._settings, self._deliver = copy.deepcopy(settings), deliver
        self._jobs: queue.SimpleQueue[tuple[RouteQuery, Masks, str]] = queue.SimpleQueue()
        self._grid: OccupancyMap | None = None
        self._sent: Terrain | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def ask(self, query: RouteQuery, terrain: Terrain, map_frame: str) -> None:
        if self._jobs.qsize() >= _MAX_WAITING:
            self._deliver(Answer(query.token, reason="too many searches are waiting"))
            return
        self._grid = terrain.grid  # for those that wait too, so that they keep no old map alive
        query = replace(query, rules=query.rules._replace(masks=()))
        self._jobs.put((query, terrain.keepouts, map_frame))
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def _serve(self) -> None:
        while True:
            try:
                query, masks, map_frame = self._jobs.get(timeout=self._idle_s)
            except queue.Empty:
                self.close()
                continue
            deadline = threading.Timer(MAX_SEARCH_S, self.close)
            deadline.daemon = True
            deadline.start()
            try:
                self._deliver(self._exchange(query, masks, map_frame))
            except (OSError, EOFError, pickle.UnpicklingError):
                self.close()
                reason = f"the search ran out of memory, or took over {MAX_SEARCH_S:.0f} s"
                self._deliver(Answer(query.token, reason=reason))
            finally:
                deadline.cancel()

    def _exchange(self, query: RouteQuery, masks: Masks, map_frame: str) -> Answer:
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
        if process.stdin is None or process.stdout is None or self._grid is None:
            raise OSError("the worker has no pipes")
        terrain, changed = Terrain(self._grid, masks), None
        if terrain != self._sent:
            changed = Terrain(copy.copy(terrain.grid), tuple(map(copy.copy, masks)))
        self._sent = terrain
        pickle.dump((self._settings, query, changed, map_frame), process.stdin)
        process.stdin.flush()
        answer: Answer = pickle.load(process.stdout)
        return answer


def _main() -> None:
    os.nice(5)  # navigation comes first
    source = None
    terrain: Any = None  # the first query brings one
    try:
        while True:
            settings, query, changed, map_frame = pickle.load(sys.stdin.buffer)
            source, terrain = source or MapSource(settings), changed or terrain
            pickle.dump(source.answer(query, terrain, map_frame), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):  # the node is gone
        os._exit(0)


if __name__ == "__main__":
    _main()
