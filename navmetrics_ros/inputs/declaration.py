"""How one kind of input is declared, and a topic that is in use as one."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from navmetrics_ros.core.run import Kind
from navmetrics_ros.core.settings import SPECS, Settings


class Find(Enum):
    """How an input's topic is found."""

    BY_NAME = auto()  # one name, which is listened to even before anyone publishes it
    ONE = auto()  # the one that its setting names, else the best of its types
    ALL = auto()  # those that its setting names, else all that are recognised
    IF_THERE = auto()  # one name, which is used only once someone publishes it


class Readers(NamedTuple):
    """Turns a message into an observation. `fast` does so straight from little-endian CDR."""

    message: Callable[[Any], object]
    fast: Callable[[bytes], object] | None = None


@dataclass(frozen=True, eq=False)
class InputSpec:
    """One kind of input. If there is a setting `topics.<role>`, it names the topic."""

    role: str
    part: str  # of the diagnostics
    types: tuple[str, ...]
    readers: Readers | Callable[["Input", Settings], Readers]
    usual: str = ""  # its name where no setting gives one
    find: Find = Find.BY_NAME
    shared: bool = False  # robots may have one each, or all use the root's
    used: Callable[[Settings], object] = lambda _: True
    reliable: bool = True
    latched: bool = False
    urgent: bool = False  # its first message cannot wait for its publisher's QoS to be discovered
    depth: int = 500
    max_bytes: int = 4 << 20
    absent: str = ""  # what to say if none is found
    optional: bool = False  # it only tells causes, and nothing waits for it
    loose: bool = False  # other things have its type too, so its name must end as usual
    recognises: Callable[[str], object] | None = None  # of all topics of its type, by their name
    ros1: bool = False  # only a ROS 1 bag has it
    behaviour: str = ""  # the one whose status it is
    required: bool = False  # nothing is measured without it
    opens_runs: bool = False
    action: Kind | None = None  # the one whose status it is
    silence_s: Callable[[Settings], float | None] = lambda _: None

    @property
    def setting(self) -> str:
        return f"topics.{self.role}"

    @property
    def types_sought(self) -> tuple[str, ...]:
        """The types by which it is found under any name."""
        return self.types if self.find is Find.ALL or (self.find is Find.ONE and self.usual) else ()

    def named(self, settings: Settings) -> tuple[str, ...]:
        """The topics that its setting names. `none` is among them."""
        value = settings.value(self.setting) if self.setting in SPECS else None
        return value if isinstance(value, tuple) else (str(value),) if value else ()


@dataclass(frozen=True)
class Input:
    """A topic in use. `trusted`: silence means no collision, unlike on a bumperless TurtleBot3."""

    spec: InputSpec
    topic: str
    type: str
    trusted: bool = True
    guessed: bool = False  # taken for want of a topic of the spec's first type
