"""A recording: a folder or a bare file, split or compressed, with or without its metadata."""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import zstandard

from navmetrics_ros.bags import mcap
from navmetrics_ros.bags.db3 import Db3File
from navmetrics_ros.bags.storage import Message, MessageBatch, Storage, Topic, one_by_one
from navmetrics_ros.errors import BagError

_ZSTD = b"\x28\xb5\x2f\xfd"
_PART = re.compile(r"(.*?)(?:_(\d+))?\.(?:mcap|db3|bag)(?:\.zstd?)?", re.IGNORECASE)
_FINGERPRINT_BYTES = 4 << 20
_MAX_MESSAGE_BYTES = 128 << 20
_BATCH_BYTES = 2 << 20
_OVERHEAD_BYTES = 100  # of a message in memory


def _parts(path: Path) -> list[Path]:
    """The files of one recording, in order. metadata.yaml is not needed, and often not there."""
    if path.name == "metadata.yaml" and path.is_file():
        path = path.parent
    if not path.is_dir():
        if not path.exists():
            raise BagError(f"{path}: no such file or folder")
        return [path]
    found: dict[tuple[str, int], Path] = {}
    for file in sorted(path.iterdir()):  # a packed file loses to its unpacked twin
        if (match := _PART.fullmatch(file.name)) and file.is_file():
            found.setdefault((match[1], int(match[2] or 0)), file)
    if not found:
        raise BagError(f"{path} is not a bag: it holds no .mcap, .db3 or .bag file")
    if len({name for name, _ in found}) > 1 and not (path / "metadata.yaml").exists():
        raise BagError(f"{path} holds several recordings; name the files to score")
    return [found[key] for key in sorted(found)]


class Bag:
    """All the files of one recording, read as one."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.topics: dict[str, Topic] = {}
        self._files: list[Storage] = []
        self._lost = False
        self._stack = ExitStack()
        try:
            self.parts = _parts(self.path)
            self._open_parts(self.parts)
        except BaseException:
            self._stack.close()
            raise
        for file in self._files:
            for name, topic in file.topics.items():
                known = self.topics.get(_absolute(name))
                if known is None or (topic.count and not known.count):
                    self.topics[_absolute(name)] = replace(topic)
                elif known.type == topic.type:
                    known.count += topic.count

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def damaged(self) -> bool:
        return self._lost or any(file.damaged for file in self._files)

    @property
    def is_ros1(self) -> bool:
        return any(topic.encoding == "ros1" for topic in self.topics.values())

    def fingerprint(self) -> str:
        """The same for the same recording under any name, from both ends of each file."""
        digest = hashlib.sha256()
        for part in self.parts:
            size = part.stat().st_size
            with part.open("rb") as file:
                digest.update(b"%d" % size + file.read(_FINGERPRINT_BYTES))
                file.seek(max(0, size - _FINGERPRINT_BYTES))
                digest.update(file.read(_FINGERPRINT_BYTES))
        return digest.hexdigest()

    def _open_parts(self, parts: list[Path]) -> None:
        for part in parts:
            try:
                self._files.append(self._open(part))
            except BagError:
                if not self._files:
                    raise
                self._lost = True  # power loss leaves the last part empty
                return
            self._stack.callback(self._files[-1].close)

    def _open(self, path: Path) -> Storage:
        with path.open("rb") as file:
            magic = file.read(16)
        if magic.startswith(mcap.MAGIC):
            return mcap.McapFile(path)
        if magic.startswith(b"SQLite format 3"):
            return Db3File(path)
        if magic.startswith(b"#ROSBAG"):
            from navmetrics_ros.bags.ros1 import Ros1File

            return Ros1File(path)
        if magic.startswith(_ZSTD) and path.suffix in (".zst", ".zstd"):
            return self._open(self._unpacked(path))
        raise BagError(f"{path} is not a bag: " + ("not MCAP, db3 or ROS 1" if magic else "empty"))

    def _unpacked(self, path: Path) -> Path:
        target = Path(self._stack.enter_context(tempfile.TemporaryDirectory())) / path.stem
        with path.open("rb") as packed, target.open("wb") as unpacked:
            try:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
            except zstandard.ZstdError:
                self._lost = True
        return target

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """These topics' messages in order of receipt, up to any damage."""
        for batch in self.batches(topics):
            yield from zip(*batch, strict=True)

    def batches(self, topics: Collection[str]) -> Iterator[MessageBatch]:
        """The same, about two megabytes at a time."""
        for file in self._files:
            names = {
                stored: name
                for stored, topic in file.topics.items()
                if (name := _absolute(stored)) in topics and topic.type == self.topics[name].type
            }
            yield from _gathered(_unpacked(file.batches(names)), names)
            if file.damaged:
                return


def _gathered(parts: Iterator[MessageBatch], names: dict[str, str]) -> Iterator[MessageBatch]:
    batch, size = MessageBatch([], [], []), 0
    renamed = any(stored != name for stored, name in names.items())
    for part in parts:
        batch.extend(part._replace(topics=[names[n] for n in part.topics]) if renamed else part)
        size += sum(map(len, part.raws)) + len(part.raws) * _OVERHEAD_BYTES
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = MessageBatch([], [], []), 0
    if size:
        yield batch


def _unpacked(parts: Iterator[MessageBatch]) -> Iterator[MessageBatch]:
    """rosbag2 can pack each message. CDR starts with 0."""
    for part in parts:
        if any(map(bytes.startswith, part.raws, repeat(_ZSTD))):
            raws = (_unpacked_message(raw) if raw.startswith(_ZSTD) else raw for raw in part.raws)
            yield from one_by_one(zip(part.times_ns, part.topics, raws, strict=True))
        else:
            yield part


def _absolute(topic: str) -> str:
    """Recorders and converters may store a name as it was typed, with no leading slash."""
    return "/" + topic.lstrip("/")


def _unpacked_message(packed: bytes) -> bytes:
    try:
        reader = zstandard.ZstdDecompressor().stream_reader(packed)
        size = zstandard.frame_content_size(packed)
        return reader.read(min(size, _MAX_MESSAGE_BYTES) if size >= 0 else _MAX_MESSAGE_BYTES)
    except zstandard.ZstdError:
        return packed
