"""What the commands that run until they are stopped share."""

import argparse
import contextlib
import logging
import signal
from collections.abc import Iterator


def period(text: str) -> float:
    if not 0.05 <= (seconds := float(text)) <= 86400:
        raise argparse.ArgumentTypeError("must be from 0.05 to 86400 seconds")
    return seconds


@contextlib.contextmanager
def until_stopped() -> Iterator[None]:
    """Log to standard error, and leave the block quietly on SIGINT or SIGTERM."""
    logging.basicConfig(level=logging.INFO, format="navmetrics: %(message)s")
    stops = (signal.SIGINT, signal.SIGTERM)

    def stop(*_: object) -> None:
        # A launch file passes Ctrl-C on, so a second signal follows the terminal's.
        for number in stops:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = [signal.signal(number, stop) for number in stops]
    try:
        yield
    except KeyboardInterrupt:
        pass
    finally:
        for number, handler in zip(stops, before, strict=True):
            if signal.getsignal(number) is stop:
                signal.signal(number, handler)
