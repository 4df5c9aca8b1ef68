"""What every kind of bag file offers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

Message = tuple[int, str, bytes]  # time of receipt in ns, topic, serialised message


class Batch(NamedTuple):
    """Messages in a row, as columns."""

    times_ns: list[int]
    topics: list[str]
    raws: list[bytes]


@dataclass
class Topic:
    """A bag's topic. `encoding` is cdr or ros1; `definition` is the type's text, if any."""

    type: str
    encoding: str = "cdr"
    definition: str = ""
    count: int = 0


class Storage(Protocol):
    """One bag file. `damaged` may turn true while messages are read: they then stop there."""

    topics: dict[str, Topic]
    damaged: bool

    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...

    def close(self) -> None: ...
