"""A store's file: the connection, its transactions and its format."""

import re
import socket
import sqlite3
import threading
import time
import uuid
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from navmetrics_ros.errors import StoreError

FORMAT = 2
UPGRADED = "upgraded_s"  # the meta key of when a store left format 1
_APPLICATION_ID = 0x4E41564D  # "NAVM"
_STATEMENT_END = re.compile(r";\n(?! |END)")
# These let the same queries read format 1, and leave nothing in the file.
_STAND_INS = {
    "terms": "SELECT 0 AS shape, 0 AS block, n, robot, label, started_s FROM main.runs",
    "shapes": "SELECT 0 AS id, '' AS shape WHERE 0",
    "maps_by_id": "SELECT '' AS id, '' AS packed WHERE 0",
    "held": "SELECT '' AS id, '' AS target WHERE 0",
    "uptime": "SELECT '' AS robot, 0 AS start_s, 0 AS end_s WHERE 0",
    "stretches": "SELECT '' AS robot, 0 AS id, 0 AS start_s, 0 AS end_s, 0 AS change, "
    "'' AS boot, 0 AS booted_s, 0 AS doubtful WHERE 0",
}
Opened = TypeVar("Opened", bound="SqliteFile")
_open: Counter[Path] = Counter()
_counting = threading.Lock()


class LockedError(StoreError):
    """A store that another connection holds."""


def is_open(path: Path) -> bool:
    """Whether this process has the store open. Closing any other handle would drop its locks."""
    return _open[path.resolve()] > 0


def is_ours(path: Path) -> bool:
    """Whether a file is a store, and not another program's SQLite file, such as a bag."""
    if is_open(path):
        return True
    with path.open("rb") as file:
        return file.read(72)[68:] == _APPLICATION_ID.to_bytes(4, "big")


class SqliteFile:
    """An open store. It keeps SQLite's rollback journal, so a copy of the one file is whole.

    Opening changes nothing. `create` is for writers: it makes a missing store, and with `upgrade`
    upgrades an old one. With `ignore_locks` it is read-only, and may be seen half written.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        create: bool = False,
        upgrade: bool = True,
        wait_s: float = 10.0,
        ignore_locks: bool = False,
    ) -> None:
        self.path = Path(path).expanduser()
        if not create and not self.path.exists():
            raise StoreError(f"{self.path}: no such file")
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self._counted = Counter([self.path.resolve()])
            name = f"{self.path.absolute().as_uri()}?immutable=1" if ignore_locks else self.path
            self._db = sqlite3.connect(name, timeout=wait_s, isolation_level=None, uri=ignore_locks)
        except (sqlite3.Error, OSError, ValueError, RuntimeError) as error:
            raise StoreError(f"{self.path}: {error}") from error
        with _counting:
            _open.update(self._counted)
        try:
            self._check_format(create, upgrade)
        except StoreError:
            self.close()
            raise

    def _check_format(self, create: bool, upgrade: bool) -> None:
        new = create and not self.query("SELECT 1 FROM sqlite_master")
        if not new and self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise StoreError(f"{self.path} is not a navmetrics store")
        if (found := self.value("PRAGMA user_version")) > FORMAT:
            raise StoreError(
                f"{self.path} has format {found}, from a newer navmetrics; "
                f"this one reads up to {FORMAT}"
            )
        if new or (create and upgrade):
            self.upgrade()
        elif found == 1:
            for name, select in _STAND_INS.items():
                self.query(f"CREATE TEMP VIEW {name} AS {select}")

    def upgrade(self) -> None:
        """Bring the tables to FORMAT, in one transaction."""
        for (name,) in self.query("SELECT name FROM sqlite_temp_master"):
            self.query(f"DROP VIEW temp.{name}")
        if self.value("PRAGMA user_version") == FORMAT:
            return
        with self.transaction():
            found = self.value("PRAGMA user_version")  # another process may have won
            for number in range(found + 1, FORMAT + 1):
                for script in sorted(Path(__file__).parent.glob(f"format{number}*.sql")):
                    for statement in _STATEMENT_END.split(script.read_text(encoding="utf-8")):
                        self.query(statement)
                self.query(f"PRAGMA user_version = {number}")
            if found == 0:
                self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.set_meta("store_id", uuid.uuid4().hex)
                # Kept, because a container's host name changes at each start and a tally must not.
                self.set_meta("host", socket.gethostname())
            elif found == 1:
                self.set_meta(UPGRADED, str(time.time()))

    def __enter__(self: Opened) -> Opened:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()
        with _counting:
            _open.subtract(self._counted)
        self._counted.clear()

    def rows(self, sql: str, *values: object) -> Generator[Any, None, None]:
        """Writers are locked out until the last row is taken."""
        try:
            yield from self._db.execute(sql, values)
        except (sqlite3.Error, ValueError) as error:
            kind = LockedError if str(error) == "database is locked" else StoreError
            raise kind(f"{self.path}: {error}") from error

    def query(self, sql: str, *values: object) -> list[Any]:
        return list(self.rows(sql, *values))

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. Inside another transaction it is part of that one."""
        if self._db.in_transaction:
            yield
            return
        self.query("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.query("COMMIT")
        finally:
            if self._db.in_transaction:
                self.query("ROLLBACK")

    def wait_for_locks(self, wait_s: float) -> None:
        self.query(f"PRAGMA busy_timeout = {round(wait_s * 1000)}")

    def expect_many(self) -> None:
        """Keep more of the file in memory, since each run goes to many places in it."""
        self.query("PRAGMA cache_size = -65536")

    def meta(self, key: str) -> str | None:
        text: str | None = self.value("SELECT value FROM meta WHERE key = ?", key)
        return text

    def set_meta(self, key: str, value: str) -> None:
        self.query("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)
