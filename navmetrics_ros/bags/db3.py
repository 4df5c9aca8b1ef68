"""rosbag2's SQLite files, whole or cut short."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from navmetrics_ros.bags.storage import Message, Topic
from navmetrics_ros.errors import BagError


class Db3File:
    """A rosbag2 SQLite file."""

    def __init__(self, path: Path) -> None:
        self.topics: dict[str, Topic] = {}
        self.damaged = False
        # Immutable leaves no file beside the bag, but would skip a log that a crash left there.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        try:
            self._db = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)
            self._db.execute("PRAGMA writable_schema = ON")  # lets a file that is cut short open
            tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
            if not {"topics", "messages"} <= tables:
                raise BagError(f"{path} is an SQLite file, but not a bag")
            rows = self._db.execute("SELECT id, name, type, serialization_format FROM topics")
            self._names: dict[int, str] = {}
            for topic_id, name, type_name, encoding in rows.fetchall():
                if self.topics.setdefault(name, Topic(type_name, encoding)).type == type_name:
                    self._names[topic_id] = name
        except sqlite3.Error as error:
            raise BagError(f"{path} cannot be read as a bag: {error}") from error
        if "message_definitions" in tables:
            sql = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(self._rows(sql))
            for topic in self.topics.values():
                topic.definition = definitions.get(topic.type, "")
        counts = dict(self._rows("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        if self.damaged:  # row by row, as far as they go
            counts = Counter(row[0] for row in self._rows("SELECT topic_id FROM messages"))
        for topic_id, name in self._names.items():
            self.topics[name].count += counts.get(topic_id, 0)

    def close(self) -> None:
        self._db.close()

    def _rows(self, sql: str) -> Iterator[Any]:
        try:
            yield from self._db.execute(sql)
        except sqlite3.Error:
            self.damaged = True

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        names = self._names
        wanted = ",".join(str(int(topic_id)) for topic_id in names if names[topic_id] in topics)
        order = "id" if self.damaged else "timestamp, id"  # the index may lie beyond the damage
        sql = f"SELECT timestamp, topic_id, data FROM messages WHERE topic_id IN ({wanted})"
        try:
            for time_ns, topic_id, data in self._db.execute(f"{sql} ORDER BY {order}"):
                yield time_ns, names[topic_id], data
        except sqlite3.Error:
            self.damaged = True
