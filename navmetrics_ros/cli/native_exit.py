"""Keeps a C library from choosing the exit code."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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
