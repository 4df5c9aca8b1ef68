"""What SLA monitoring reads from a source: its robots, and their newest runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.terms import Shape
from navmetrics_ros.errors import RecordError, StoreError
from navmetrics_ros.store.records import shapes_in_force

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from navmetrics_ros.store.history import History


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
    # The source knows it, but a filter leaves it out, so it is not missing either.
    outside: bool = False


class Entry(NamedTuple):
    """A stored run, without its record. A revised run is another entry."""

    ended_s: float
    id: str
    robot: str
    version: object


class StoredTerms(NamedTuple):
    """Scored runs by their terms, in columns. A row of `values` may be wider than its shape."""

    ended_s: Sequence[float]
    ids: Sequence[str]
    robots: Sequence[str]
    shape_ids: Sequence[int]
    values: "NDArray[Any]"
    shapes: Mapping[int, Shape]


class Newest(NamedTuple):
    """Runs whose records must be read, and the others."""

    entries: list[Entry]
    terms: StoredTerms | None = None


def scored_shapes(rows: Iterable[tuple[int, str]]) -> dict[int, Shape]:
    """Of these stored shapes, those that spare reading a run. An unscored leg's lacks its bill."""
    return {key: s for key, s in shapes_in_force(rows).items() if "success_rate" in s.names}


class RecentRuns(Protocol):
    """A source as the SLA monitor sees it. No method costs more as the history grows."""

    def now_s(self) -> float: ...

    def robots(self) -> list[RobotInfo]: ...

    def newest(self, robots: Sequence[str] | None, count: int, since_s: float) -> Newest:
        """Each robot's, or with None the fleet's, last `count` scored runs and those since then.

        The unscored legs of jobs among them come too. A run may turn out to be unscored once it
        is read, but if there are fewer than `count` in all, the source has no more.
        """

    def history(self) -> AbstractContextManager["History"]:
        """The whole source, for its heartbeats and excluded spans. A file's is empty."""

    def latest(self, robot: str, count: int) -> list[Entry]:
        """A robot's last runs, scored or not, newest first."""

    def read(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run | RecordError]]:
        """The runs without their tracks. One that was pruned meanwhile is left out."""
