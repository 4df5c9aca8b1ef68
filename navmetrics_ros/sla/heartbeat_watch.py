"""The objectives on heartbeats, such as availability, over rolling windows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import timezone
from math import inf

from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.spans import Span, merged, overlap
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.sla.availability import service_time
from navmetrics_ros.sla.excused import excused_by
from navmetrics_ros.sla.objectives import ObjectiveStatus
from navmetrics_ros.sla.reader import Owner
from navmetrics_ros.sla.rules import Objective, Rules
from navmetrics_ros.sla.service_figures import AVAILABILITY, UNOBSERVED
from navmetrics_ros.sla.verdicts import verdict_on
from navmetrics_ros.store.history import History
from navmetrics_ros.store.recent import RecentRuns, RobotInfo

# Heartbeats change all the time, so a large fleet's are added up less often than its runs.
_ROBOTS_A_SECOND = 200
_EXCUSED_KEPT_S = 300.0
Verdicts = Mapping[Owner, tuple[ObjectiveStatus, ...]]


class HeartbeatWatch:
    """Judges each robot, and the fleet as None. Availability moves slowly, so nothing is held."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._judged: tuple[Sequence[str], float, Verdicts] = (), -inf, {}
        self._excused: dict[Exclusion, tuple[float, Collection[str]]] = {}

    def verdicts(self, recent: RecentRuns, infos: Sequence[RobotInfo], now_s: float) -> Verdicts:
        if not (self._rules.robot.on_heartbeats or self._rules.fleet.on_heartbeats):
            return {}
        robots, (names, then_s, _) = [info.robot for info in infos], self._judged
        if names != robots or not 0 < now_s - then_s < len(robots) // _ROBOTS_A_SECOND:
            with recent.history() as history:
                self._judged = robots, now_s, self._judge(history, infos, now_s)
        return self._judged[2]

    def _judge(self, history: History, infos: Sequence[RobotInfo], now_s: float) -> Verdicts:
        rules, robots = self._rules, [info.robot for info in infos]
        own, shared = rules.robot.on_heartbeats, rules.fleet.on_heartbeats
        lengths_s = {objective.window.seconds for objective in own + shared}
        since_s = max(0.0, now_s - max(lengths_s))
        uptime, excused = history.uptime(since_s, now_s), defaultdict[str, list[Span]](list)
        for span in history.exclusions():
            if overlap([span.seconds], [(since_s, now_s)]):
                for robot in self._excused_by(span, robots, history, now_s):
                    excused[robot].append(span.seconds)
        tallies = defaultdict[tuple[Owner, float], Tally](Tally)
        for length_s in lengths_s:
            start_s = max(since_s, now_s - length_s)
            service = rules.service_hours.spans(start_s, now_s, rules.zone or timezone.utc)
            for robot, info in zip(robots, infos, strict=True):
                time = service_time(uptime.get(robot), service, now_s, info.alive_s)
                terms = time.excluding(merged(excused[robot])).terms()
                for owner in (robot, None):
                    tallies[owner, length_s].add(terms)
        scopes: dict[Owner, Sequence[Objective]] = {None: shared, **dict.fromkeys(robots, own)}
        return {
            owner: tuple(_verdict(tallies[owner, o.window.seconds], o) for o in objectives)
            for owner, objectives in scopes.items()
        }

    def _excused_by(
        self, span: Exclusion, robots: Sequence[str], history: History, now_s: float
    ) -> Collection[str]:
        """Finding out reads all the runs in the span, so it is done only now and then."""
        then_s, found = self._excused.get(span, (-inf, ()))
        if robots != self._judged[0] or not 0 <= now_s - then_s < _EXCUSED_KEPT_S:
            found = set(excused_by(span, robots, history))
            self._excused[span] = now_s, found
        return found


def _verdict(tally: Tally, objective: Objective) -> ObjectiveStatus:
    if objective.metric is AVAILABILITY:  # a new robot's window is only shorter
        tally = Tally({term: sums for term, sums in tally.sums.items() if term != UNOBSERVED})
    return verdict_on(tally, objective, str(objective.window))
