"""ROS 1 bags."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader, ReaderError

from navmetrics_ros.bags.storage import MessageBatch, Topic
from navmetrics_ros.errors import BagError

_BROKEN = (ReaderError, ValueError, OSError, RuntimeError, EOFError)


class Ros1File:
    """A ROS 1 bag."""

    def __init__(self, path: Path) -> None:
        self.topics: dict[str, Topic] = {}
        self.damaged = False
        self._reader = Reader(path)
        try:
            self._reader.open()
        except _BROKEN as error:
            raise BagError(
                f"{path}: {error} If it was cut short, `rosbag reindex` mends it"
            ) from error
        for link in self._reader.connections:
            blank = Topic(link.msgtype, "ros1", link.msgdef.data)
            self.topics.setdefault(link.topic, blank).count += link.msgcount

    def close(self) -> None:
        self._reader.close()

    def batches(self, topics: Collection[str]) -> Iterator[MessageBatch]:
        links = [link for link in self._reader.connections if link.topic in topics]
        try:
            for link, time_ns, data in self._reader.messages(links) if links else ():
                yield MessageBatch([time_ns], [link.topic], [bytes(data)])
        except _BROKEN:
            self.damaged = True
