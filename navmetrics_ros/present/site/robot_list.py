"""The table of robots: its columns, and one page of those that the reader asked for."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from navmetrics_ros.core.groups import in_order
from navmetrics_ros.core.metrics import HIGHER, Figure, Metric, Unit
from navmetrics_ros.present import sla_text
from navmetrics_ros.present.formats import Per, heading, robot_name
from navmetrics_ros.present.period_words import result_text
from navmetrics_ros.present.site.choice import WORST_FIRST, Choice
from navmetrics_ros.sla.objectives import ObjectiveStatus
from navmetrics_ros.sla.rules import Scope
from navmetrics_ros.sla.status import RobotStatus, Standing

ROBOTS_A_PAGE = 50
Value = Callable[[RobotStatus], float | None]


class RobotColumn(NamedTuple):
    """A figure of each robot. `first_sort` puts the worst at the top."""

    name: str
    title: str
    value: Callable[[Standing], float | None]
    text: Callable[[Standing], str]
    first_sort: str


def _column(figure: Figure, title: str, text: Callable[[Standing], str]) -> RobotColumn:
    name, rises = figure.name, isinstance(figure, Metric) and figure.better == HIGHER
    first_sort = name if rises else f"-{name}"
    return RobotColumn(
        name, title, lambda standing: standing.figures.values[name], text, first_sort
    )


def _count(name: str, title: str, value: Callable[[Standing], float | None]) -> RobotColumn:
    return RobotColumn(name, title, value, lambda standing: f"{value(standing):,}", f"-{name}")


_RUNS = _count("runs", "Runs", lambda standing: standing.figures.runs)


def live_columns(scope: Scope, per: Per) -> list[RobotColumn]:
    """The usual figures, and any other that has a target."""
    columns = {
        f.name: _column(
            f, sla_text.title_of(f, per), partial(sla_text.figure_of, figure=f, per=per)
        )
        for f in sla_text.COLUMNS
    }
    for objective in scope.rolling:
        title = f"{objective.metric.title}, {objective.window}"
        columns.setdefault(objective.metric.name, _of_objective(objective.metric, title))
    return [_RUNS, *columns.values()]


def _of_objective(metric: Metric, title: str) -> RobotColumn:
    def verdict(standing: Standing) -> ObjectiveStatus:
        return next(verdict for verdict in standing.objectives if verdict.metric == metric.name)

    column = _column(metric, title, lambda standing: sla_text.value_of(verdict(standing)))
    return column._replace(value=lambda standing: verdict(standing).value)


def period_columns(metrics: Sequence[Metric], currency: str) -> list[RobotColumn]:
    def text(metric: Metric, standing: Standing) -> str:
        own = [verdict for verdict in standing.objectives if verdict.metric == metric.name]
        value = standing.figures.values[metric.name]
        star = "*" * any(verdict.incomplete for verdict in own)
        return result_text(metric, value, [verdict.target for verdict in own]) + star

    figures = (
        _column(m, heading(m, currency) if m.unit is Unit.MONEY else m.title, partial(text, m))
        for m in metrics
    )
    return [_RUNS, _count("rescues", "Rescues", lambda s: s.figures.values["rescues"]), *figures]


class RobotPage(NamedTuple):
    """Some of the `found` robots, in the order of `sort`."""

    robots: Sequence[RobotStatus]
    found: int
    sort: str
    number: int
    pages: int

    @property
    def first(self) -> int:
        return (self.number - 1) * ROBOTS_A_PAGE + 1


@lru_cache(maxsize=4)
def _places(names: frozenset[str]) -> dict[str, int]:
    return {name: place for place, (name,) in enumerate(in_order((name,) for name in names))}


def by_name(robots: Sequence[RobotStatus]) -> list[RobotStatus]:
    """amr2 before amr10. Ties in any sort keep this order, so no robot moves without a reason."""
    places = _places(frozenset(robot.name for robot in robots))
    return sorted(robots, key=lambda robot: places[robot.name])


def named(robots: Sequence[RobotStatus], name: str | None) -> RobotStatus | None:
    return next((robot for robot in robots if robot.name == name), None)


def robot_page(
    robots: Sequence[RobotStatus],
    choice: Choice,
    columns: Sequence[RobotColumn],
    tags: Mapping[str, Mapping[str, str]],
) -> RobotPage:
    """The `robots` must be in the order of their names. A page past the last is the last."""
    search = choice.search.casefold()
    found = [
        robot
        for robot in robots
        if search in robot_name(robot.name).casefold()
        if choice.state is None or robot.state is choice.state
        if choice.tags.items() <= tags.get(robot.name, {}).items()
    ]
    values: dict[str, Value] = {column.name: partial(_figure, column) for column in columns}
    values |= {"state": lambda robot: robot.state.rank, "seen": lambda robot: robot.seen_s}
    sort = choice.sort if choice.sort.removeprefix("-") in (*values, "robot") else WORST_FIRST
    if value := values.get(sort.removeprefix("-")):
        sign = -1 if sort.startswith("-") else 1
        found.sort(key=lambda robot: math.inf if (own := value(robot)) is None else sign * own)
    elif sort == "-robot":
        found.reverse()
    if search and sort == WORST_FIRST:  # amr1 must not be lost among amr10 to amr1999
        found.sort(key=lambda robot: robot.name.casefold() != search)
    pages = max(1, math.ceil(len(found) / ROBOTS_A_PAGE))
    end = (number := min(choice.page, pages)) * ROBOTS_A_PAGE
    return RobotPage(found[end - ROBOTS_A_PAGE : end], len(found), sort, number, pages)


def _figure(column: RobotColumn, robot: RobotStatus) -> float | None:
    return column.value(robot.standing)
