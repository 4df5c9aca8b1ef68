"""The status site's routes: its pages, its JSON and /metrics."""

import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.conditions import conditions_from
from navmetrics_ros.core.record import run_to_dict, to_json
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.formats import robot_name
from navmetrics_ros.present.period_words import period_title
from navmetrics_ros.present.prometheus import CONTENT_TYPE, exposition
from navmetrics_ros.present.site.calendar import Calendar
from navmetrics_ros.present.site.choice import AddressError, Choice, Query
from navmetrics_ros.present.site.layout import HTML, SiteLayout
from navmetrics_ros.present.site.periods import Periods
from navmetrics_ros.present.site.robot_list import named, robot_page
from navmetrics_ros.present.site.robot_tags import RobotTags, Tags
from navmetrics_ros.present.site.run_lists import RunReader, latest_runs
from navmetrics_ros.present.site.server import OTHER_PATHS, Reply, Routes, refusal
from navmetrics_ros.present.site.view import FleetView, live_view, period_view
from navmetrics_ros.present.site.wording import Wording
from navmetrics_ros.sla.service import Service, Snapshot
from navmetrics_ros.sla.status import iso

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap


class Site:
    """The routes of the status site.

    `grid` is the map of runs whose source kept none. `shown` gives the state for the pages, where
    its owner knows more of its age than the service does.
    """

    def __init__(
        self,
        service: Service,
        *,
        grid: "OccupancyMap | None" = None,
        shown: Callable[[], Snapshot] | None = None,
    ) -> None:
        self._service, self._grid = service, grid
        self._shown = shown or (lambda: service.snapshot)
        self._layout, self._periods = SiteLayout(service), Periods(service)
        self._tags, self._runs = RobotTags(service), RunReader(service)
        pages = {
            "/": self._fleet,
            "/robot": self._robot,
            "/causes": self._causes,
            "/run": self._run,
            "/statement": self._statement,
            OTHER_PATHS: self._other,
        }
        self.routes: Routes = {
            **{path: partial(self._in_words, page) for path, page in pages.items()},
            "/status.json": self._status_json,
            "/robot.json": self._robot_json,
            "/metrics": lambda _: Reply(exposition(service.snapshot), CONTENT_TYPE),
        }

    def _in_words(self, page: Callable[[Query], Reply], query: Query) -> Reply:
        try:
            return page(query)
        except AddressError as error:
            return self._layout.message(HTTPStatus.BAD_REQUEST, "Nothing to show", str(error))
        except (NavmetricsError, OSError) as error:
            return self._unavailable(str(error))

    def _unavailable(self, problem: str) -> Reply:
        title = "This cannot be read just now"
        return self._layout.message(HTTPStatus.SERVICE_UNAVAILABLE, title, problem, waits=True)

    def _view(self, choice: Choice) -> FleetView:
        if choice.period:
            return period_view(self._service, self._shown(), self._periods, choice.period)
        return live_view(self._service, self._shown())

    def _fleet(self, query: Query) -> Reply:
        view = self._view(choice := Choice.of(query))
        tags = self._tags.at(view.robots, view.period).value if view.robots else Tags({})
        listed = None
        if tags or not choice.tags:
            listed = robot_page(view.robots, choice, view.columns, tags.of if tags else {})
        return self._layout.page(
            "fleet", view.fresh, shown=view, choice=choice, listed=listed, tags=tags or Tags({})
        )

    def _robot(self, query: Query) -> Reply:
        view, name = self._view(choice := Choice.of(query)), query.get("name")
        robot, runs = named(view.robots, name), None
        if name is None or not (robot or named(self._shown().status.robots, name)):
            if problem := view.fresh.problem:
                return self._unavailable(problem)
            return self._no_robot(name)
        if robot and view.period:
            runs = self._runs.of_period(robot, view.period)
        elif robot:
            runs = self._runs.live(robot.standing, robot)
        return self._layout.page(
            "robot", view.fresh, shown=view, choice=choice, name=name, robot=robot, runs=runs
        )

    def _no_robot(self, name: str | None) -> Reply:
        text = "the address names no robot"
        if name in self._service.rules.retired:
            text = f"the rules list “{name}” as retired, so it is no longer judged"
        elif name is not None:
            text = f"no robot named “{robot_name(name)[:200]}” has reported to this site"
        return self._layout.message(HTTPStatus.NOT_FOUND, "No such robot", text, waits=bool(name))

    def _causes(self, _query: Query) -> Reply:
        snapshot = self._shown()
        view = live_view(self._service, snapshot)
        runs = self._runs.live(snapshot.status.fleet, None)
        return self._layout.page("causes", view.fresh, shown=view, choice=Choice(), runs=runs)

    def _run(self, query: Query) -> Reply:
        from navmetrics_ros.present.web.run_view import run_element  # slow to load

        run_id, watched = query.get("id", ""), self._service.watched
        if not (found := run_id and "\0" not in run_id and watched.drawn(run_id)):
            text = f"this site has no run “{run_id[:200]}”; it may have been pruned"
            text = text if run_id else "the address names no run"
            return self._layout.message(HTTPStatus.NOT_FOUND, "No such run", text)
        run, grid = found
        element = run_element(run, grid or self._grid)
        return self._layout.page(
            "run", view="run_view", run=run, element=element, say=Wording(watched.where.zone)
        )

    def _statement(self, query: Query) -> Reply:
        choice, costs = Choice.of(query), query.get("costs") == "1"
        calendar, rules = Calendar(self._service.watched.where, time.time()), self._service.rules
        period = calendar.period(choice.period or calendar.name_at("month", time.time()))
        if not (rules if costs else rules.without_money()).all_objectives:
            raise AddressError("the rules have no objective for a statement to judge")
        try:
            only = conditions_from(choice.tags)
        except NavmetricsError as error:
            raise AddressError(str(error)) from error
        answer = self._periods.statement(period, only, costs=costs)
        if answer.value:
            return Reply(answer.value.encode(errors="replace"), HTML)
        if answer.value is not None:
            text = "no run has the values that this statement is for"
            return self._layout.message(HTTPStatus.NOT_FOUND, "Nothing to show", text)
        if answer.problem:
            return self._unavailable(answer.problem)
        title, text = f"Statement, {period_title(period)}", "it is being worked out"
        return self._layout.message(HTTPStatus.ACCEPTED, title, text, waits=True)

    def _other(self, _query: Query) -> Reply:
        text = "this site has nothing at that address"
        return self._layout.message(HTTPStatus.NOT_FOUND, "No such page", text, home="/")

    def _status_json(self, _query: Query) -> Reply:
        snapshot = self._service.snapshot
        return _json(snapshot.status.to_dict() | {"problem": snapshot.problem})

    def _robot_json(self, query: Query) -> Reply:
        if not (robot := named(self._service.snapshot.status.robots, query.get("name"))):
            return refusal(HTTPStatus.NOT_FOUND, "no such robot; ask with ?name=ROBOT")
        with self._service.watched.open() as recent:
            rows = latest_runs(recent, robot.name)
        runs = [run_to_dict(row.run) | {"ended": iso(row.ended_s)} for row in rows]
        return _json(robot.to_dict() | {"runs": runs})


def _json(document: dict[str, Any]) -> Reply:
    return Reply(to_json(document).encode(), "application/json")
