"""rosbag2's SQLite files, whole or cut short."""

import sqlite3
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from navmetrics_ros.bags.db3_pages import Db3Pages, is_cut_short
from navmetrics_ros.bags.storage import MessageBatch, Topic, one_by_one
from navmetrics_ros.errors import BagError

_ROWS = 50  # at a time: few, since some may be maps


class Db3File:
    """A rosbag2 SQLite file."""

    def __init__(self, path: Path) -> None:
        self.topics: dict[str, Topic] = {}
        has_log = Path(f"{path}-wal").exists()
        self.damaged = not has_log and is_cut_short(path)
        # Immutable leaves no file beside the bag, but would skip a log that a crash left there.
        mode = "mode=ro" if has_log else "immutable=1"
        try:
            self._db = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)
            self._db.execute("PRAGMA writable_schema = ON")  # lets a file that is cut short open
            tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
        except sqlite3.Error as error:
            raise BagError(f"{path} cannot be read as a bag: {error}") from error
        if not (self.damaged or {"topics", "messages"} <= tables):
            raise BagError(f"{path} is an SQLite file, but not a bag")
        self._names: dict[int, str] = {}
        sql = "SELECT id, name, type, serialization_format FROM topics"
        for topic_id, name, type_name, encoding in self._rows(sql):
            if not isinstance(name, str):  # SQLite reads the rest of a cut page as zeros
                self.damaged = True
            elif self.topics.setdefault(name, Topic(type_name, encoding)).type == type_name:
                self._names[topic_id] = name
        if self.damaged and not self.topics:
            raise BagError(f"{path} is damaged or was cut short, and its list of topics is lost")
        if "message_definitions" in tables:
            sql = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(self._rows(sql))
            for topic in self.topics.values():
                topic.definition = definitions.get(topic.type, "")
        counts = dict(self._rows("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        self._pages = Db3Pages(path) if self.damaged else None
        counts = self._pages.counts() if self._pages else counts
        for topic_id, name in self._names.items():
            self.topics[name].count += counts.get(topic_id, 0)

    def close(self) -> None:
        self._db.close()

    def _rows(self, sql: str) -> Iterator[Any]:
        try:
            yield from self._db.execute(sql)
        except sqlite3.Error:
            self.damaged = True

    def batches(self, topics: Collection[str]) -> Iterator[MessageBatch]:
        names = {topic_id: name for topic_id, name in self._names.items() if name in topics}
        if self._pages:
            yield from one_by_one(self._pages.messages(names))
            return
        wanted = ",".join(str(int(topic_id)) for topic_id in names)
        sql = f"SELECT timestamp, topic_id, data FROM messages WHERE topic_id IN ({wanted})"
        rows = self._rows(f"{sql} ORDER BY timestamp, id")
        while some := list(islice(rows, _ROWS)):
            times_ns, ids, raws = zip(*some, strict=True)
            yield MessageBatch(list(times_ns), [names[topic_id] for topic_id in ids], list(raws))
