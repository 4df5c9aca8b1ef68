"""Service calls that never block. A conversation is a generator of requests."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
# It yields each request with its client, and is sent the response.
Conversation = Generator[tuple[Any, Any], Any, T]


@dataclass(eq=False)
class _Call:
    """A conversation under way, and the request that it is waiting on."""

    conversation: Conversation[Any]
    wait_s: float
    done: Callable[[Any], None]
    client: Any = None
    future: Any = None
    deadline_s: float = 0.0


class Calls:
    """The conversations of one node. It is true while a response is due."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def __bool__(self) -> bool:
        return bool(self._calls)

    def start(
        self, conversation: Conversation[T], wait_s: float, done: Callable[[T | None], None]
    ) -> None:
        """`done` gets its result, or None if a response takes longer than `wait_s`."""
        self._calls.append(_Call(conversation, wait_s, done))
        self._step(self._calls[-1], None)

    def tick(self) -> None:
        """Give up on servers that do not answer, by wall time: a simulator may be paused."""
        for call in [call for call in self._calls if time.monotonic() > call.deadline_s]:
            call.client.remove_pending_request(call.future)
            self._finish(call, None)

    def _step(self, call: _Call, response: Any) -> None:
        if call not in self._calls:
            return
        try:
            call.client, request = call.conversation.send(response)
        except StopIteration as done:
            self._finish(call, done.value)
            return
        call.deadline_s = time.monotonic() + call.wait_s
        call.future = call.client.call_async(request)
        call.future.add_done_callback(lambda future: self._step(call, future.result()))

    def _finish(self, call: _Call, result: Any) -> None:
        self._calls.remove(call)
        call.done(result)
