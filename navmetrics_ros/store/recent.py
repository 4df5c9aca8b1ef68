"""What SLA monitoring reads from a source: its robots, and their newest runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError, StoreError


class NotYetError(StoreError):
    """A database that no robot has written to yet, or that its node cannot read yet."""


@dataclass(frozen=True)
class RobotInfo:
    """A robot as its source knows it. Times are on the source's clock."""

    robot: str
    # Differs whenever its runs do.
    version: object = None
    runs: int = 0
    refused: int = 0
    refusal: str | None = None
    # Runs that the robot has and has not yet forwarded.
    pending: int = 0
    first_s: float | None = None
    arrived_s: float | None = None
    # When two robots last used this name at once.
    clash_s: float | None = None
    # The robot's clock less the source's.
    clock_offset_s: float | None = None
    alive_s: float | None = None
    ended_s: float | None = None
    synced_s: float | None = None
    # Rows of a file that have no date.
    undated: int = 0


class Entry(NamedTuple):
    """A stored run, without its record. A revised run is another entry."""

    ended_s: float
    id: str
    robot: str
    version: object


class RecentRuns(Protocol):
    """A source as the SLA monitor sees it. No method costs more as the history grows."""

    def now_s(self) -> float: ...

    def robots(self) -> list[RobotInfo]: ...

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> list[Entry]:
        """Each robot's, or with None the fleet's, last `count` scored runs and those since then.

        The unscored legs of jobs among them come too.
        """

    def latest(self, robot: str, count: int) -> list[Entry]:
        """A robot's last runs, scored or not, newest first."""

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        """The runs without their tracks. One that was pruned meanwhile is left out."""
