"""A topic's serialised messages to observations. Both feeds use it, so both score alike."""

import math
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import context_from_json
from navmetrics_ros.core.run import Kind
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.inputs import cdr, contacts, fields
from navmetrics_ros.inputs.selection import ODOMETRY, Input, Role

MAX_MESSAGE_BYTES = 4 << 20
MAX_MAP_BYTES = 64 << 20
Decoded = obs.Observation | fields.MapMessage


class MessageError(NavmetricsError):
    """Bytes that a feed cannot turn into a message."""


_BAD_MESSAGE = (MessageError, struct.error, ValueError, AttributeError, TypeError, OverflowError)


class Decoder:
    """Counts what it cannot read, and says why, in place of raising.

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
        self.problem: str | None = None
        self._deserialize = deserialize
        self._limit = MAX_MAP_BYTES if source.role is Role.MAP else MAX_MESSAGE_BYTES
        self._convert, fast = _readers(source, settings)
        self._fast = fast if is_cdr else None
        self._trusted = source.trusted

    def __call__(self, raw: bytes) -> Decoded | None:
        self.count += 1
        try:
            if len(raw) > self._limit:
                raise MessageError(f"larger than {self._limit >> 20} MB")
            if self._fast and raw.startswith(cdr.LITTLE_ENDIAN):
                return self._fast(raw)
            decoded = self._convert(self._deserialize(raw))
        except _BAD_MESSAGE as error:
            self.unreadable += 1
            self.problem = f"cannot read {self.input.topic}: {error}"
            # A bumper that cannot be read vouches for nothing.
            return obs.ContactWatch(self.input.topic, False) if self.is_contact else None
        self._trusted = self._trusted or (isinstance(decoded, obs.Contact) and decoded.touching)
        return decoded if self._trusted else None

    @property
    def is_contact(self) -> bool:
        return self.input.role is Role.CONTACT


def _readers(
    source: Input, settings: Settings
) -> tuple[Callable[[Any], Decoded], Callable[[bytes], Decoded] | None]:
    """The reader of a message object, and the one of raw bytes where there is one."""
    role, kind = source.role, source.kind or Kind.TO_POSE
    if role is Role.CONTACT:
        reader = contacts.ContactReader(source.topic, source.type, settings.contact)
        if source.type == contacts.GZ:
            return reader, lambda raw: reader.of_touches(*cdr.read_gz_contacts(raw))
        return reader, None
    if role is Role.ODOM:
        return fields.pose_from_ros, cdr.odometry_reader() if source.type == ODOMETRY else None
    if role in (Role.TF, Role.TF_STATIC):
        static = role is Role.TF_STATIC
        return (
            lambda message: obs.Transforms(fields.links_from_ros(message), static),
            lambda raw: obs.Transforms(cdr.read_links(raw), static),
        )
    if role is Role.PLAN:
        return fields.plan_from_ros, cdr.read_plan
    if role is Role.FEEDBACK:
        return partial(fields.feedback_from_ros, kind=kind), partial(cdr.read_feedback, kind=kind)
    plain: dict[Role, Callable[[Any], Decoded]] = {
        Role.BATTERY: fields.battery_from_ros,
        Role.VOLTAGE: lambda message: obs.Voltage(float(message.data)),
        Role.CURRENT: lambda message: obs.Battery(0.0, math.nan, float(message.data)),
        Role.MAP: fields.MapMessage,
        Role.GOAL_POSE: lambda message: obs.GoalPose(*fields.place_from_ros(message)),
        Role.START: lambda message: obs.Start(*fields.place_from_ros(message)),
        Role.STOP: lambda _: obs.Stop(),
        Role.CONTEXT: lambda message: context_from_json(message.data),
        Role.STATUS: lambda message: fields.statuses_from_ros(message, kind),
    }
    return plain[role], None
