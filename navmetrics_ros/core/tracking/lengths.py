"""A run's optimal length from each source, and the length left to its goal."""

from collections.abc import Iterator

from navmetrics_ros.core.robot.setup import PathRules
from navmetrics_ros.core.run import Source
from navmetrics_ros.core.tracking.course import Route
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.core.warnings import RunWarning, Warn

# After load_map a reference planner answers from its old costmap until that is next updated.
_RETRIES_S = (2.0, 3.0)


class Lengths:
    """Asks the slow sources, and keeps only answers that are about the present goal."""

    def __init__(
        self, sources: tuple[Source, ...], tokens: Iterator[int], rules: PathRules
    ) -> None:
        self.answers: dict[Source, Answer] = {}
        self.left: tuple[float, float] | None = None  # the length left, and the path driven then
        self._sources = sources
        self._tokens, self._rules = tokens, rules
        self._routes: tuple[Route, ...] = ()
        self._frame = ""
        self._asked: dict[int, Source] = {}
        self._asked_left: tuple[int, float] | None = None
        self._left_due: tuple[tuple[Route, ...], float] | None = None
        self._outbox: list[RouteQuery] = []
        self._retries = 0
        self._retry_node_s: float | None = None
        self._map_is_new = self._map_has_gone = False

    @property
    def waiting(self) -> bool:
        return bool(self._asked or self._asked_left) or self._will_retry

    @property
    def disagree(self) -> bool:
        """Whether the reference planner and the map differ by more than their cells explain."""
        known = self.known()
        if not (Source.NAV2 in known and Source.MAP in known):
            return False
        return abs(known[Source.NAV2] - known[Source.MAP]) > 0.03 * known[Source.MAP] + 0.1

    @property
    def planner_insists(self) -> bool:
        """Whether it has been asked again for long enough to have taken in any new map."""
        return self._retries == len(_RETRIES_S) and not self._asked and not self._map_has_gone

    @property
    def _will_retry(self) -> bool:
        if (
            self._retries == len(_RETRIES_S)
            or self._map_has_gone
            or Source.NAV2 not in self.answers
        ):
            return False
        return self.disagree if Source.MAP in self.known() else self._map_is_new

    def use_new_map(self) -> None:
        """The map was replaced as the run began, so all that was answered is of the old one."""
        self._map_is_new = True
        self._ask_anew()

    def use_rules(self, rules: PathRules) -> None:
        """More is known of the robot's size or its keep-out zones."""
        if rules != self._rules and not self._map_has_gone:
            self._rules = rules
            self._ask_anew()

    def _ask_anew(self) -> None:
        routes, self._routes = self._routes, ()
        self.ask(routes, self._frame)

    def keep_old_map(self) -> None:
        """The map was replaced later, so any further answer would be of another one."""
        self._map_has_gone = True

    def retry(self, node_s: float) -> None:
        """Ask the reference planner again, when it is time to."""
        if self._asked or not self._will_retry:
            return
        if self._retry_node_s is None:
            self._retry_node_s = node_s + _RETRIES_S[self._retries]
        elif node_s >= self._retry_node_s:
            self._retries, self._retry_node_s = self._retries + 1, None
            self._asked[self._send(Source.NAV2, self._routes)] = Source.NAV2

    def ask(self, routes: tuple[Route, ...], frame: str, *, again: bool = False) -> None:
        """Ask for routes that are new. `again` retries failures: a map may have come or grown."""
        if (routes, frame) != (self._routes, self._frame):
            self._routes, self._frame = routes, frame
            self.answers, self._asked, self.left, self._asked_left = {}, {}, None, None
            self._retries, self._retry_node_s = 0, None
        elif not again:
            return
        for source in self._sources if routes else ():
            if source not in self._asked.values() and source not in self.known():
                self._asked[self._send(source, routes)] = source

    def ask_left(self, routes: tuple[Route, ...], path_m: float, *, final: bool = False) -> None:
        """Only the map is asked on the way, since it costs the robot's graph nothing."""
        if final:
            self.left, self._asked_left, self._left_due = None, None, (routes, path_m)
        known = self.known()
        usable = [s for s in ((Source.MAP, Source.NAV2) if final else (Source.MAP,)) if s in known]
        if routes and usable and self._asked_left is None:
            self._asked_left, self._left_due = (
                (self._send(usable[0], routes, not final), path_m),
                None,
            )

    def _send(self, source: Source, routes: tuple[Route, ...], rough: bool = False) -> int:
        token = next(self._tokens)
        self._outbox.append(RouteQuery(token, source, self._frame, routes, rough, self._rules))
        return token

    def queries(self) -> list[RouteQuery]:
        queries, self._outbox = self._outbox, []
        return queries

    def take(self, answer: Answer) -> bool:
        """Whether the answer was for this run."""
        if self._asked_left and self._asked_left[0] == answer.token:
            driven_m, self._asked_left = self._asked_left[1], None
            self.left = None if answer.length_m is None else (answer.length_m, driven_m)
            return True
        if answer.token not in self._asked:
            return False
        self.answers[self._asked.pop(answer.token)] = answer
        if self._left_due:
            self.ask_left(*self._left_due, final=True)
        return True

    def known(self) -> dict[Source, float]:
        return {s: a.length_m for s, a in self.answers.items() if a.length_m is not None}

    def warnings(self) -> Iterator[RunWarning]:
        """Why each source ahead of the one that answered did not."""
        if self.waiting:
            yield Warn.LENGTH_PENDING()
        for source in self._sources:
            answer = self.answers.get(source)
            if answer and answer.length_m is not None:
                yield from answer.warnings
                return
            if answer and source not in self._asked.values():
                yield Warn.LENGTH_SOURCE_FAILED(source, answer.reason)
