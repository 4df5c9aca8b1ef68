"""What every kind of bag file offers."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

Message = tuple[int, str, bytes]  # time of receipt in ns, topic, serialised message


class MessageBatch(NamedTuple):
    """Messages in a row, as columns."""

    times_ns: list[int]
    topics: list[str]
    raws: list[bytes]

    def extend(self, later: "MessageBatch") -> None:
        self.times_ns.extend(later.times_ns)
        self.topics.extend(later.topics)
        self.raws.extend(later.raws)


def one_by_one(messages: Iterable[Message]) -> Iterator[MessageBatch]:
    return (MessageBatch([time_ns], [topic], [raw]) for time_ns, topic, raw in messages)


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

    def batches(self, topics: Collection[str]) -> Iterator[MessageBatch]:
        """These topics' messages in order of receipt, as many at a time as is convenient."""

    def close(self) -> None: ...
