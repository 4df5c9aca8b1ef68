"""A topic's serialised messages to observations. Both feeds use it, so both score alike."""

import struct
from collections.abc import Callable
from typing import Any

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import RunWarning, Warn
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.inputs import cdr
from navmetrics_ros.inputs.declaration import Input, Readers
from navmetrics_ros.inputs.specs import CONTACT


class MessageError(NavmetricsError):
    """Bytes that a feed cannot turn into a message."""


_BAD_MESSAGE = (MessageError, struct.error, ValueError, AttributeError, TypeError, OverflowError)


class Decoder:
    """Reads one topic. It counts what it cannot read, and says why, in place of raising.

    `deserialize` builds the message object; `is_cdr` allows the fast readers to skip that.
    """

    def __init__(
        self,
        source: Input,
        settings: Settings,
        deserialize: Callable[[bytes], Any],
        *,
        is_cdr: bool = True,
    ) -> None:
        self.input = source
        self.count = 0
        self.unreadable = 0
        self.problem: RunWarning | None = None
        self._deserialize = deserialize
        self._limit, readers = source.spec.max_bytes, source.spec.readers
        self._convert, fast = readers if isinstance(readers, Readers) else readers(source, settings)
        self._fast = fast if is_cdr else None
        self._trusted = source.trusted

    def __call__(self, raw: bytes) -> object:
        self.count += 1
        try:
            if len(raw) > self._limit:
                raise MessageError(f"larger than {self._limit >> 20} MB")
            if self._fast and raw.startswith(cdr.LITTLE_ENDIAN):
                try:
                    return self._fast(raw)
                except cdr.LayoutError:
                    pass
            decoded = self._convert(self._deserialize(raw))
        except _BAD_MESSAGE as error:
            self.unreadable += 1
            self.problem = Warn.TOPIC_UNREADABLE(self.input.topic, error)
            # A bumper that cannot be read vouches for nothing.
            return obs.ContactWatch(self.input.topic, False) if self.input.spec is CONTACT else None
        self._trusted = self._trusted or (isinstance(decoded, obs.Contact) and decoded.touching)
        return decoded if self._trusted else None
