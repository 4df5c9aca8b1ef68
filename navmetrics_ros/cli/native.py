"""Keeps a C library from choosing the exit code, and from writing into a command's result."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def native_exit_as(code: int) -> Iterator[None]:
    """OpenBLAS, which numpy loads, prints a line and calls exit(1) when it gets no memory."""
    if sys.platform != "linux":
        yield
        return
    libc, inside = ctypes.CDLL(None), True
    handler = ctypes.CFUNCTYPE(None)(lambda: os._exit(code) if inside else None)
    libc["__cxa_atexit"](handler, None, handler)
    try:
        yield
    finally:
        inside = False
        libc["__cxa_finalize"](handler)  # the only way to remove a handler is to run it


@contextmanager
def native_output_to_stderr() -> Iterator[None]:
    """Fast DDS logs its errors to standard output, where they would break a JSON document."""
    stream = sys.__stdout__
    if stream is None or stream is not sys.stdout:  # closed, or already kept apart
        yield
        return
    stream.flush()
    with os.fdopen(os.dup(1), "w", 1, stream.encoding, stream.errors) as own:
        os.dup2(2, 1)
        try:
            with redirect_stdout(own):
                yield
        finally:
            os.dup2(own.fileno(), 1)
