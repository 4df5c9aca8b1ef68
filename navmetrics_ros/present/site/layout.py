"""Puts a template into the site's frame, with its style, its script and the age of its data."""

import time
from http import HTTPStatus
from typing import NamedTuple

from navmetrics_ros.core.periods import Period
from navmetrics_ros.present import formats, period_words, sla_text
from navmetrics_ros.present.site.choice import address
from navmetrics_ros.present.site.server import Reply
from navmetrics_ros.present.site.wording import Wording
from navmetrics_ros.present.web.page_file import content_policy, inline, templates_of
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.service import Service
from navmetrics_ros.sla.service_figures import JUDGED, ON_HEARTBEATS

HTML = "text/html; charset=utf-8"
# A page asks as often as the source is read, but a server that is gone must show soon.
_SHORTEST_S, _LONGEST_S = 0.5, 10.0


class Freshness(NamedTuple):
    """When a page's data was read, by `time.monotonic`, and why it cannot be read again."""

    read_s: float | None
    problem: str | None


class SiteLayout:
    """The frame around each of a site's pages."""

    def __init__(self, service: Service) -> None:
        where, self._pages = service.watched.where, templates_of(__package__)
        say = Wording(where.zone)
        ends = zip(("from", "until"), Period(where.since, where.until), strict=True)
        self._pages.filters["robot_name"] = lambda name: formats.printable(formats.robot_name(name))
        self._pages.globals.update(
            address=address,
            formats=formats,
            sla=sla_text,
            period_title=period_words.period_title,
            hours=period_words.hours,
            metrics=JUDGED,
            on_heartbeats=[figure.name for figure in ON_HEARTBEATS],
            states=list(reversed(SlaState)),
            rules=service.rules,
            has_statement=bool(service.rules.without_money().all_objectives),
            has_ended=lambda: service.watched.has_ended(time.time()),
            only=formats.printable(where.words),
            dates=" ".join(f"{word} {say.minute(end.timestamp())}" for word, end in ends if end),
            zone=where.zone,
            every_s=min(max(service.period_s, _SHORTEST_S), _LONGEST_S),
        )

    def page(
        self,
        template: str,
        fresh: Freshness | None = None,
        *,
        status_code: HTTPStatus = HTTPStatus.OK,
        view: str = "",
        **values: object,
    ) -> Reply:
        """A page with `fresh` keeps itself up to date. `view` names a shared style and script."""
        shared = [f"web/{view}"] * bool(view)
        style = inline(__package__, "web/style.css", *(f"{n}.css" for n in shared), "site.css")
        script = inline(__package__, *[f"{n}.js" for n in shared] or ["site.js"])
        read_s = fresh and fresh.read_s
        page = self._pages.get_template(f"{template}.html.j2").render(
            style=style,
            script=script,
            status_code=status_code.value,
            fresh=fresh,
            age_s=None if read_s is None else time.monotonic() - read_s,
            **values,
        )
        policy = (
            f"{content_policy(script)}; connect-src 'self'; form-action 'self'; base-uri 'none'"
        )
        return Reply(page.encode(errors="replace"), HTML, status_code, policy)

    def message(
        self, code: HTTPStatus, title: str, text: str, *, waits: bool = False, home: str = "./"
    ) -> Reply:
        """One that `waits` gives way to the page that was asked for, once there is one."""
        return self.page(
            "message", status_code=code, title=title, text=text, waits=waits, home=home
        )
