"""How robots spent their service hours: up, down, not observed or excluded."""

from collections.abc import Sequence
from typing import NamedTuple

from navmetrics_ros.core.spans import Span, length_s, merged, overlap, without
from navmetrics_ros.core.uptime import Uptime
from navmetrics_ros.sla.service_figures import EXCLUDED, OBSERVED, UNOBSERVED, UP

# A heartbeat takes this long at most to be written and forwarded.
_UNDER_WAY_S = 120.0


class ServiceTime(NamedTuple):
    """Every moment of a robot's service hours is in one of these."""

    up: Sequence[Span]
    down: Sequence[Span]
    # Outside its heartbeat history.
    unobserved: Sequence[Span]
    excluded: Sequence[Span] = ()

    def excluding(self, spans: Sequence[Span]) -> "ServiceTime":
        removed = (span for part in self[:3] for span in overlap(part, spans))
        up, down, unobserved = (without(part, spans) for part in self[:3])
        return ServiceTime(up, down, unobserved, merged((*self.excluded, *removed)))

    def within(self, spans: Sequence[Span]) -> "ServiceTime":
        return ServiceTime(*(overlap(part, spans) for part in self))

    def terms(self) -> list[tuple[str, float]]:
        up_s, down_s, unobserved_s, excluded_s = map(length_s, self)
        return [
            (UP, up_s),
            (OBSERVED, up_s + down_s),
            (UNOBSERVED, unobserved_s),
            (EXCLUDED, excluded_s),
        ]


def service_time(
    uptime: Uptime | None, service: Sequence[Span], now_s: float, alive_s: float | None
) -> ServiceTime:
    """`service` must end by `now_s`. A silence is down until the robot reports otherwise.

    One that is `alive_s` after its history ends, as behind an older monitor, has yet to report.
    """
    if uptime is None:
        return ServiceTime([], [], service)
    known = [(uptime.first_s, now_s)]
    if alive_s is not None and alive_s > uptime.last_s + _UNDER_WAY_S:
        known = without(known, [(uptime.last_s, alive_s + _UNDER_WAY_S)])
    elif uptime.last_s < now_s < uptime.last_s + _UNDER_WAY_S:
        service = without(service, [(uptime.last_s, now_s)])
    observed = overlap(service, known)
    return ServiceTime(
        up=overlap(observed, uptime.spans),
        down=without(observed, uptime.spans),
        unobserved=without(service, known) if observed else service,
    )
