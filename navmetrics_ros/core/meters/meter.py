"""What a meter is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from navmetrics_ros.core.causes.account import Account
from navmetrics_ros.core.geometry import Pin
from navmetrics_ros.core.meters.motion import Moment, Motion
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.robot.setup import RobotSetup
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import RunWarning

Values = Mapping[str, Any]  # by the name of a field of Run
Measured = tuple[Values, Iterable[RunWarning | None]]


class MeasuredRun(Protocol):
    """What a span can know of its run."""

    begin: Moment
    seen_to_the_end: bool  # the robot was at its goal or at rest when odometry was last heard

    @property
    def localised(self) -> bool:
        """Whether a localiser, apart from the poses, places it on the map."""

    def pin(self) -> Pin: ...


class Span:
    """One meter's account of one run."""

    def take(self, event: Any) -> None:
        """What the meter made of an observation while the run was open."""

    def close(self, end: Moment) -> None:
        """The run has ended."""

    def resume(self, later: Any) -> None:
        """A re-sent goal reopens the run. `later` is that goal's span, which may overlap this."""

    def read(self, end: Moment, known: Values) -> Measured:
        """The values and warnings up to `end`, which is the present while the run is open."""
        raise NotImplementedError

    def describe(self, account: Account) -> None:
        """Add what happened from instant to instant. Only a whole record asks for that."""

    def is_settling(self) -> bool:
        """Whether the values of a closed span may still change, which revises the run."""
        return False


class LoggedSpan(Span):
    """The span of a meter that keeps one log for all runs, and has it kept for this one."""

    def __init__(self, motion: Motion, run: MeasuredRun, write: Callable[[Account], None]) -> None:
        self._claim, self._write = motion.claims.since(run.begin.time_s), write

    def read(self, end: Moment, known: Values) -> Measured:
        return {}, ()

    def describe(self, account: Account) -> None:
        self._write(account)


class Meter(ABC):
    """Watches the robot all the time, whether or not a run is open."""

    def __init__(self, settings: Settings, motion: Motion, locator: Locator) -> None:
        self.settings, self.motion, self.locator = settings, motion, locator

    def takes(self) -> Mapping[type, Callable[[Any], object]]:
        """A handler for each type of observation. Its result, unless None, goes to open spans."""
        return {}

    def use_setup(self, setup: RobotSetup) -> None:  # noqa: B027
        """What is known of the robot: at the start, and whenever that changes."""

    @abstractmethod
    def open(self, run: MeasuredRun) -> Span: ...

    def live(self) -> Mapping[str, float | None]:
        """Figures of this instant, for the live topics."""
        return {}
