"""What every kind of bag file offers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

Message = tuple[int, str, bytes]  # time of receipt in ns, topic, serialised message


@dataclass
class Topic:
    """`encoding` is cdr or ros1. `definition` is the type's text, where the file has it."""

    type: str
    encoding: str = "cdr"
    definition: str = ""
    count: int = 0


class Storage(Protocol):
    """`damaged` may turn true while messages are read: they then stop at the damage."""

    topics: dict[str, Topic]
    damaged: bool

    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...

    def close(self) -> None: ...
