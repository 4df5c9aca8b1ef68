"""Writes the messages that a node takes as a rosbag2 bag, with no recorder process beside it."""

import re
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import yaml

from navmetrics_ros.core.settings.sections import RecordSettings
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs.declaration import Input

_TABLES = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE topics (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
        serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL, timestamp INTEGER NOT NULL,
        data BLOB NOT NULL);
    CREATE INDEX timestamp_idx ON messages (timestamp);
"""
_UNLIMITED = {"sec": 9223372036, "nsec": 854775807}


def recorder_of(file: Path) -> str | None:
    """The robot in a file's name, if it is named as a node's own recordings are."""
    match = re.fullmatch(r"(.+)_\d{8}_\d{6}_0\.db3", file.name)
    return match[1] if match else None


def _qos(latched: bool) -> str:
    """Reliable, and transient local where late subscribers need it, in rosbag2's numbers."""
    spans = {
        name: dict(_UNLIMITED) for name in ("deadline", "lifespan", "liveliness_lease_duration")
    }
    policies = {"history": 1, "depth": 10, "reliability": 1, "durability": 1 if latched else 2}
    return yaml.safe_dump(
        [policies | spans | {"liveliness": 1, "avoid_ros_namespace_conventions": False}]
    )


class Recorder:
    """One new bag in `record.folder`. The cap is on the whole folder, so restarts cannot add up."""

    def __init__(self, settings: RecordSettings, robot: str) -> None:
        self.problem: str | None = None
        root = Path(settings.folder).expanduser()
        self.path = root / f"{robot.replace('/', '_')}_{time.strftime('%Y%m%d_%H%M%S')}"
        self._file = self.path / f"{self.path.name}_0.db3"
        self._topics: dict[tuple[str, str], tuple[int, str]] = {}
        self._pending: list[tuple[int, int, bytes]] = []
        self._counts: Counter[int] = Counter()
        try:
            used = sum(file.stat().st_size for file in root.glob("*/*.db3"))
            self._room = settings.max_mb * 1e6 - used
            self.path.mkdir(parents=True)
            self._db = sqlite3.connect(self._file)
            self._db.executescript(_TABLES)
        except (OSError, sqlite3.Error) as error:
            raise SettingsError(f"record.folder: cannot record into {root}: {error}") from error

    def _topic_id(self, topic: str, type_name: str, latched: bool) -> int:
        key = (topic, type_name)
        if key not in self._topics:
            self._topics[key] = (len(self._topics) + 1, _qos(latched))
        return self._topics[key][0]

    def declare(self, inputs: Iterable[Input], *, simulated: bool) -> None:
        """Topics with no messages matter too: a silent bumper means no collision."""
        for source in inputs:
            self._topic_id(source.topic, source.type, source.spec.latched)
        if simulated:
            self._topic_id("/clock", "rosgraph_msgs/msg/Clock", False)

    def write(self, source: Input, at_ns: int, raw: bytes) -> None:
        if not self.problem:
            topic_id = self._topic_id(source.topic, source.type, source.spec.latched)
            self._pending.append((topic_id, at_ns, raw))

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        if self.problem:
            return
        topics = [(i, name, kind, qos) for (name, kind), (i, qos) in self._topics.items()]
        try:
            with self._db:
                self._db.executemany(
                    "INSERT OR IGNORE INTO topics VALUES (?, ?, ?, 'cdr', ?)", topics
                )
                self._db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", pending)
                sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                if self._db.execute(sql).fetchone()[0] > self._room:
                    self._db.rollback()
                    self.problem = "recording has stopped: the folder holds record.max_mb"
                    return
        except sqlite3.Error as error:
            self.problem = f"recording has stopped: {error}"
            return
        self._counts.update(topic_id for topic_id, _, _ in pending)

    def close(self) -> None:
        self.flush()
        try:
            sql = "SELECT min(timestamp), max(timestamp) FROM messages"
            first_ns, last_ns = self._db.execute(sql).fetchone()
            self._db.execute("PRAGMA journal_mode = DELETE")
            self._db.close()
            self._write_metadata(first_ns or 0, last_ns or 0)
        except (OSError, sqlite3.Error) as error:
            self.problem = f"the bag has no metadata.yaml: {error}"

    def _write_metadata(self, first_ns: int, last_ns: int) -> None:
        topics = [
            {
                "topic_metadata": {
                    "name": name,
                    "type": type_name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": qos,
                },
                "message_count": self._counts[topic_id],
            }
            for (name, type_name), (topic_id, qos) in self._topics.items()
        ]
        information = {
            "version": 4,
            "storage_identifier": "sqlite3",
            "relative_file_paths": [self._file.name],
            "duration": {"nanoseconds": last_ns - first_ns},
            "starting_time": {"nanoseconds_since_epoch": first_ns},
            "message_count": self._counts.total(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
        }
        document = yaml.safe_dump({"rosbag2_bagfile_information": information})
        (self.path / "metadata.yaml").write_text(document, encoding="utf-8")
