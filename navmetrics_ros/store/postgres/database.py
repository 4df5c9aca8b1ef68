"""A fleet's PostgreSQL database: the connection, its transactions and its format.

Nothing may outlast a transaction, since a pooler gives each one to any connection.
"""

import itertools
import os
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import psycopg2
from psycopg2.extensions import cursor as Cursor
from psycopg2.extensions import parse_dsn

from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.recent import NotYetError

FORMAT = 2
_CREATION_LOCK = 0x4E41564D
# Without these, a link that drops without a word blocks its user for a quarter of an hour.
_DEFAULTS = {
    "application_name": "navmetrics",
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_VARIABLES = {"application_name": "PGAPPNAME", "connect_timeout": "PGCONNECT_TIMEOUT"}
# A refused login has no error code. These are the server's words, and PgBouncer's.
_FULL = re.compile("too many (clients|connections)|connection slots|no more connections allowed")
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 2.0
_OWNED = """SELECT pg_has_role(tableowner, 'USAGE') FROM pg_tables
WHERE schemaname = 'navmetrics' AND tablename = 'meta'"""
# Whatever the statistics say, any plan but a walk along an index grows with the history.
_BY_INDEX = (
    "SET LOCAL enable_seqscan = {0}; SET LOCAL enable_bitmapscan = {0}; SET LOCAL jit = off;"
)


def options_of(url: str) -> dict[str, Any]:
    """libpq's options in a URL. No message repeats the URL: it might hold a password."""
    if re.match(r"[^/]*//[^/@]*:.*@", url, re.S) or re.search(r"password\s*=", unquote(url), re.I):
        raise StoreError(
            "the URL holds a password, which process lists and logs would show; "
            "take it out, and put it in ~/.pgpass or PGPASSWORD"
        )
    try:
        return dict(parse_dsn(url))
    except (psycopg2.Error, ValueError):
        raise StoreError(
            "the URL must be like postgresql://USER@HOST:PORT/DATABASE?sslmode=verify-full"
        ) from None


def name_of(url: str) -> str:
    """The database's name in messages, the same for every user and TLS setting."""
    options = options_of(url)
    port = f":{options['port']}" if "port" in options else ""
    service = f"?service={options['service']}" if "service" in options else ""
    return f"postgresql://{options.get('host', '')}{port}/{options.get('dbname', '')}{service}"


class DeniedError(StoreError):
    """The database works, but not for this role."""


class FullError(StoreError):
    """The server has no connection to spare just now."""


class _NoTableError(StoreError):
    """A table that a statement names does not exist."""


class Database:
    """One connection. Opening changes nothing; `create` is for writers, as for a store's file.

    `format` is that of the tables. Only their owner can upgrade them. A server that is full is
    tried again for `wait_s`.
    """

    def __init__(self, url: str, *, create: bool = False, wait_s: float = 20.0) -> None:
        self.name = name_of(url)
        self.format = 0
        self._in_transaction = False
        self._cursor_numbers = itertools.count()
        defaults = {k: v for k, v in _DEFAULTS.items() if _VARIABLES.get(k, "") not in os.environ}
        options: dict[str, Any] = defaults | options_of(url) | {"client_encoding": "UTF8"}
        until_s, pause_s = time.monotonic() + wait_s, _FIRST_PAUSE_S
        while True:
            try:
                self._open(options, create)
                return
            except FullError:
                if time.monotonic() + pause_s > until_s:
                    raise
            time.sleep(random.uniform(0, pause_s))  # or those refused together return together
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _open(self, options: dict[str, Any], create: bool) -> None:
        with self._errors():
            self._connection = psycopg2.connect(**options)
        try:
            with suppress(_NoTableError):
                self._read_format()
            if create:
                self.upgrade()
            if not self.format:
                raise NotYetError(f"{self.name} has no navmetrics tables: nothing was synced to it")
        except StoreError:
            self.close()
            raise

    def _read_format(self) -> None:
        for (meta,) in self.query("SELECT to_json(meta) FROM navmetrics.meta LIMIT 1"):
            if meta["format"] > FORMAT:
                raise StoreError(
                    f"{self.name} has format {meta['format']}, from a newer navmetrics; "
                    f"this one reads up to {FORMAT}"
                )
            self.format = meta.get("tables_format", 1)

    @property
    def owned(self) -> bool:
        return any(owned for (owned,) in self.query(_OWNED))

    def upgrade(self) -> None:
        """Create the tables, or as their owner bring them to FORMAT, in one transaction."""
        if self.format >= FORMAT or (self.format and not self.owned):
            return
        with self.transaction() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_CREATION_LOCK])
            if self.query(_OWNED):  # another robot may have won
                self._read_format()
            if self.format and not self.owned:
                return
            if self.format:  # in the order in which a sync takes them, or the two could deadlock
                cursor.execute("LOCK navmetrics.senders, navmetrics.runs")
            for number in range(self.format + 1, FORMAT + 1):
                for script in sorted(Path(__file__).parent.glob(f"format{number}*.sql")):
                    cursor.execute(script.read_text(encoding="utf-8"))
            self._read_format()

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg2.Error as error:
            reason = " ".join((error.diag.message_primary or str(error)).split())
            if error.pgcode == "42501":  # insufficient_privilege
                raise DeniedError(f"{self.name}: {reason}; see Roles in docs/fleet.md") from error
            kind = _NoTableError if error.pgcode == "42P01" else StoreError
            full = isinstance(error, psycopg2.OperationalError) and _FULL.search(reason)
            raise (FullError if full else kind)(f"{self.name}: {reason}") from error

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        """All or nothing. Inside another transaction it is part of that one."""
        outer, self._in_transaction = self._in_transaction, True
        try:
            with (
                self._errors(),
                nullcontext() if outer else self._connection,
                self._connection.cursor() as cursor,
            ):
                yield cursor
        finally:
            self._in_transaction = outer

    def rows(self, sql: str, values: Any = None, *, many: bool = False) -> Iterator[Any]:
        """Inside a transaction. With `many`, the server holds them until they are taken."""
        name = f"rows{next(self._cursor_numbers)}" if many else None
        with self._errors():
            cursor = self._connection.cursor(name)
            cursor.execute(sql, values)
            while (many or cursor.description is not None) and (page := cursor.fetchmany(2000)):
                yield from page
            cursor.close()

    def query(self, sql: str, values: Any = None) -> list[Any]:
        if self._in_transaction:
            return list(self.rows(sql, values))
        # The server makes one transaction of it, which spares two round trips.
        with self._errors():
            self._connection.autocommit = True
        try:
            return list(self.rows(sql, values))
        finally:
            with suppress(psycopg2.Error):  # the link is down, and the query has said so
                self._connection.autocommit = False

    def by_index(self, sql: str, values: Any = None) -> list[Any]:
        """A query that must not cost more as the history grows."""
        nested = self._in_transaction
        rows = self.query(_BY_INDEX.format("off") + sql, values)
        if nested:
            self.query(_BY_INDEX.format("DEFAULT"))
        return rows
