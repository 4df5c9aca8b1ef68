"""The status page, its JSON and /metrics."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import jinja2

from navmetrics_ros.core.record import run_to_dict, to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.present import formats, sla_text
from navmetrics_ros.present.prometheus import CONTENT_TYPE, exposition
from navmetrics_ros.present.site.server import Reply, Routes, refusal
from navmetrics_ros.sla.jobs import JOB_FIGURES
from navmetrics_ros.sla.service import Service
from navmetrics_ros.sla.service_figures import JUDGED
from navmetrics_ros.sla.status import RobotStatus, iso

RECENT_RUNS = 30
_NO_SUCH_ROBOT = refusal(HTTPStatus.NOT_FOUND, "no such robot; ask with ?name=ROBOT")
Query = Mapping[str, str]


class Site:
    """The routes of the status site."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._pages = jinja2.Environment(
            loader=jinja2.PackageLoader("navmetrics_ros.present.site"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._pages.globals.update(
            words=sla_text, formats=formats, iso=iso, metrics=JUDGED, total=JOB_FIGURES[-1]
        )
        self.routes: Routes = {
            "/": lambda _: self._page("fleet.html"),
            "/robot": self._robot_page,
            "/status.json": self._status_json,
            "/robot.json": self._robot_json,
            "/metrics": lambda _: Reply(exposition(service.snapshot), CONTENT_TYPE),
        }

    def _page(self, template: str, **values: object) -> Reply:
        snapshot = self._service.snapshot
        page = self._pages.get_template(template).render(
            status=snapshot.status,
            problem=snapshot.problem,
            only=self._service.watched.where.words,
            reload_s=max(10, round(self._service.period_s)),
            **values,
        )
        return Reply(page.encode(), "text/html; charset=utf-8")

    def _status_json(self, _query: Query) -> Reply:
        snapshot = self._service.snapshot
        return _json(snapshot.status.to_dict() | {"problem": snapshot.problem})

    def _robot(self, query: Query) -> RobotStatus | None:
        robots = self._service.snapshot.status.robots
        return next((robot for robot in robots if robot.name == query.get("name")), None)

    def _recent(self, robot: RobotStatus) -> list[tuple[float, Run]]:
        with self._service.watched.open() as recent:
            found = recent.read(recent.latest(robot.name, RECENT_RUNS))
            runs = [(entry.ended_s, run) for entry, run in found if isinstance(run, Run)]
        return sorted(runs, key=lambda pair: -pair[0])

    def _robot_page(self, query: Query) -> Reply:
        if (robot := self._robot(query)) is None:
            return _NO_SUCH_ROBOT
        runs = [] if self._service.snapshot.problem else self._recent(robot)
        columns = formats.run_columns([run for _, run in runs])
        return self._page("robot.html", robot=robot, runs=runs, columns=columns)

    def _robot_json(self, query: Query) -> Reply:
        if (robot := self._robot(query)) is None:
            return _NO_SUCH_ROBOT
        runs = [run_to_dict(run) | {"ended": iso(ended_s)} for ended_s, run in self._recent(robot)]
        return _json(robot.to_dict() | {"runs": runs})


def _json(document: dict[str, Any]) -> Reply:
    return Reply(to_json(document).encode(), "application/json")
