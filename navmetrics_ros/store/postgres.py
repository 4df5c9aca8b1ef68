"""A fleet's PostgreSQL database: connecting, its format, and reading its runs."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import psycopg2
from psycopg2.extensions import cursor as Cursor
from psycopg2.extensions import parse_dsn

from navmetrics_ros.core.record import json_from_text, run_from_dict
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.values import mapping
from navmetrics_ros.errors import RecordError, StoreError
from navmetrics_ros.store.ledger import NotYetError

FORMAT = 1
_SCHEMA = Path(__file__).with_name("postgres.sql")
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
_log = logging.getLogger(__name__)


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


class Database:
    """One connection. With `create`, an empty database gets the tables."""

    def __init__(self, url: str, *, create: bool = False) -> None:
        self.name = name_of(url)
        defaults = {k: v for k, v in _DEFAULTS.items() if _VARIABLES.get(k, "") not in os.environ}
        options: dict[str, Any] = defaults | options_of(url) | {"client_encoding": "UTF8"}
        with self._errors():
            self._connection = psycopg2.connect(**options)
        try:
            self._check_format(create)
        except StoreError:
            self.close()
            raise

    def _check_format(self, create: bool) -> None:
        exists = "SELECT FROM pg_tables WHERE schemaname = 'navmetrics' AND tablename = 'meta'"
        if not self.query(exists):
            if not create:
                raise NotYetError(f"{self.name} has no navmetrics tables: nothing was synced to it")
            with self.transaction() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_CREATION_LOCK])
                cursor.execute(exists)  # another robot may have won
                if not cursor.rowcount:
                    cursor.execute(_SCHEMA.read_text(encoding="utf-8"))
                    cursor.execute("INSERT INTO navmetrics.meta VALUES (%s)", [FORMAT])
        ((version,),) = self.query("SELECT coalesce(max(format), 0) FROM navmetrics.meta")
        if version > FORMAT:
            raise StoreError(
                f"{self.name} has format {version}, from a newer navmetrics; "
                f"this one reads up to {FORMAT}"
            )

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
            raise StoreError(f"{self.name}: {reason}") from error

    @contextmanager
    def transaction(self, name: str | None = None) -> Iterator[Cursor]:
        """With a name, the cursor streams its rows."""
        with self._errors(), self._connection, self._connection.cursor(name) as cursor:
            yield cursor

    def query(self, sql: str, values: Any = None) -> list[Any]:
        with self.transaction() as cursor:
            cursor.execute(sql, values)
            return cursor.fetchall() if cursor.description is not None else []


def run_of(record: str, excluded: str | None, plots: str | None = None) -> Run | RecordError:
    """A row's run, with the operator's exclusion laid over it."""
    try:
        run = run_from_dict(
            mapping(json_from_text(record)) | mapping(json_from_text(plots or "{}"))
        )
    except (RecordError, ValueError) as error:
        return RecordError(str(error))
    return score(replace(run, excluded=excluded)) if excluded else run


def read_postgres(url: str, *, plots: bool = True) -> Iterator[Run]:
    """Every run, oldest first. An unreadable row is reported, and does not stop the rest."""
    skipped = []
    with Database(url) as database, database.transaction("runs") as cursor:
        cursor.execute(
            f"SELECT id, robot, record::text, excluded, {'plots::text' if plots else 'NULL'} "
            "FROM navmetrics.runs WHERE record IS NOT NULL ORDER BY ended_s, id"
        )
        for run_id, robot, *row in cursor:
            run = run_of(*row)
            if isinstance(run, Run) and (run.id, run.robot) == (run_id, robot):
                yield run
            else:
                skipped.append(run_id)
    if skipped:
        _log.warning("left out %d unreadable runs, such as %r", len(skipped), skipped[0])
