"""The file beside a store in which a node keeps the changes that the store has yet to take."""

import contextlib
import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from navmetrics_ros.errors import RecordError, StoreError
from navmetrics_ros.store.changes import (
    CHECKPOINT_LINE,
    StoreChange,
    change_from_line,
    change_to_line,
)
from navmetrics_ros.store.sqlite import Store

_TAKEN = "aside:"  # with a writer, the meta key of the number of its last change in the store
_WRITER = r"(\d+)-([0-9a-f]{8})-[0-9a-f]{8}"  # its turn, its robot, and chance
_STALE_BYTES = 1 << 20


class Contents(NamedTuple):
    """A side file's changes, and the reason for each line that cannot be read."""

    changes: list[StoreChange]
    unreadable: dict[str, str]


class SideFile:
    """One change a line. Only its own node adds to it."""

    def __init__(self, store: Path, writer: str) -> None:
        store = store.resolve()
        self.writer, self.path = writer, store.with_name(f"{store.name}-aside-{writer}")
        self._store = store
        self._shorter = self.path.with_name(f"{self.path.name}.new")
        self._size = self._checkpoint_bytes = 0
        self._damaged = False
        self.written_s = 0.0

    def read(self) -> Contents:
        """A last line that has no end was being written, so nobody was told of it."""
        contents, self._size = Contents([], {}), 0
        try:
            with self.path.open("rb") as file:
                self.written_s = os.fstat(file.fileno()).st_mtime
                for number, line in enumerate(file, 1):
                    self._size += len(line)
                    try:
                        contents.changes.append(change_from_line(self.writer, line))
                    except RecordError as error:
                        if line.endswith(b"\n"):
                            contents.unreadable[f"{self.path.name}:{number}"] = str(error)
        except FileNotFoundError:  # the store has just taken it
            pass
        except OSError as error:
            contents.unreadable[self.path.name] = str(error.strerror)
        self._damaged = bool(contents.unreadable)
        return contents

    def append(self, changes: Sequence[StoreChange]) -> None:
        """They are on disk when it returns."""
        lines = list(map(change_to_line, changes))
        try:
            self._size = self._write(self.path, lines)
        except OSError as error:
            raise StoreError(f"{self.path}: {error.strerror}") from error
        checkpoints = [len(line) for line in lines if line.startswith(CHECKPOINT_LINE)]
        stale_bytes = self._checkpoint_bytes
        self._checkpoint_bytes += sum(checkpoints)
        if checkpoints and stale_bytes > max(_STALE_BYTES, self._size // 2):
            with contextlib.suppress(OSError):
                self._drop_old_checkpoints()

    def _write(self, path: Path, lines: Iterable[bytes]) -> int:
        """All or nothing, so that no later line is joined to half a one. Returns the new size."""
        with path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                left = memoryview(b"".join(lines))
                while left:
                    left = left[file.write(left) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size) if size else path.unlink()
                raise
            if not size:
                self._share_like_the_store(path)
                _sync_folder(path.parent)
            return file.tell()

    def _share_like_the_store(self, path: Path) -> None:
        with contextlib.suppress(OSError):
            path.chmod(self._store.stat().st_mode & 0o666 | 0o600)

    def _drop_old_checkpoints(self) -> None:
        lines = self.path.read_bytes().splitlines(keepends=True)
        last = [line for line in lines if line.startswith(CHECKPOINT_LINE)][-1]
        kept = (line for line in lines if line is last or not line.startswith(CHECKPOINT_LINE))
        self._shorter.unlink(missing_ok=True)
        size = self._write(self._shorter, kept)
        self._shorter.replace(self.path)
        self._size, self._checkpoint_bytes = size, len(last)
        _sync_folder(self.path.parent)

    def remove(self) -> None:
        """For when the store has it all. A file that is left behind adds nothing twice."""
        with contextlib.suppress(OSError):
            if self.path.stat().st_size > self._size:  # its node is alive, under our robot's name
                return
            _sync_folder(self.path.parent)  # SQLite commits by deleting its journal
            self._shorter.unlink(missing_ok=True)
            if self._damaged:
                self.path.rename(self.path.with_name(f"{self.path.name}.damaged"))
            else:
                self.path.unlink()
        self._size = self._checkpoint_bytes = 0


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # some file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _digest(robot: str) -> str:
    return hashlib.sha256(robot.encode(errors="replace")).hexdigest()[:8]


def side_files(store: Path, robot: str | None = None) -> list[SideFile]:
    """Those of one robot or of all, oldest first."""
    store = store.resolve()
    pattern = re.compile(f"{re.escape(store.name)}-aside-({_WRITER})")
    try:
        found = list(filter(None, (pattern.fullmatch(p.name) for p in store.parent.iterdir())))
    except OSError:
        return []
    found.sort(key=lambda match: (int(match[2]), match[1]))
    return [SideFile(store, m[1]) for m in found if robot is None or m[3] == _digest(robot)]


def new_side_file(store: Path, robot: str, earlier: Sequence[SideFile]) -> SideFile:
    """Not yet on disk. It is numbered, as a robot's clock may start anywhere."""
    turn = 1 + max((int(file.writer.partition("-")[0]) for file in earlier), default=0)
    return SideFile(store, f"{turn}-{_digest(robot)}-{uuid.uuid4().hex[:8]}")


def taken(store: Store) -> dict[str, int]:
    """By writer, the number of the last change that the store has."""
    rows = store.query("SELECT key, value FROM meta WHERE key GLOB ?", f"{_TAKEN}*")
    return {key.removeprefix(_TAKEN): int(number) for key, number in rows}


def not_taken(changes: Iterable[StoreChange], numbers: Mapping[str, int]) -> list[StoreChange]:
    return [change for change in changes if change.number > numbers.get(change.writer, 0)]


def note_taken(store: Store, changes: Sequence[StoreChange]) -> None:
    """Call it in the transaction that writes them: that is what makes each count once."""
    for writer, number in {change.writer: change.number for change in changes}.items():
        store.set_meta(_TAKEN + writer, str(number))


def forget_gone_writers(store: Store) -> None:
    for writer in taken(store).keys() - {file.writer for file in side_files(store.path)}:
        store.query("DELETE FROM meta WHERE key = ?", _TAKEN + writer)
