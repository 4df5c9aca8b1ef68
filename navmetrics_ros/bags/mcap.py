"""MCAP files, whole or cut short.

The libraries need the index at the file's end, or at least a whole last chunk. A recorder that
loses power leaves neither, so this walks the records itself.
"""

import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard

from navmetrics_ros.bags.storage import MessageBatch, Topic
from navmetrics_ros.errors import BagError

MAGIC = b"\x89MCAP0\r\n"
MAX_RECORD_BYTES = 512 << 20
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _STATISTICS = 0x02, 0x03, 0x04, 0x05, 0x06, 0x0B
_RECORD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<H4xQ")  # channel, time of receipt
_BOTH_HEADS = struct.Struct("<BQH4xQ")  # of a record and of its message
_CHUNK_HEAD = struct.Struct("<Q8xQ4xI")  # first time, unpacked size, length of the codec's name
_LOOSE_BYTES = 1 << 20
_BROKEN = (struct.error, ValueError, RuntimeError, zstandard.ZstdError)


class _Block(NamedTuple):
    """A chunk, or a stretch of messages outside any."""

    first_ns: int
    offset: int
    size: int
    is_chunk: bool


def _strings(body: bytes, at: int, count: int) -> Iterator[str]:
    for _ in range(count):
        (size,) = struct.unpack_from("<I", body, at)
        yield body[at + 4 : at + 4 + size].decode(errors="replace")
        at += 4 + size


def _in_order(batch: MessageBatch) -> MessageBatch:
    times_ns, topics, raws = batch
    if (in_order := sorted(times_ns)) == times_ns:
        return batch
    order = sorted(range(len(times_ns)), key=times_ns.__getitem__)
    return MessageBatch(in_order, [topics[at] for at in order], [raws[at] for at in order])


class McapFile:
    """An MCAP file, with or without its index."""

    def __init__(self, path: Path) -> None:
        self.topics: dict[str, Topic] = {}
        self.damaged = False
        self._path = path
        self._file = path.open("rb")
        self._schemas: dict[int, tuple[str, str]] = {}
        self._channels: dict[int, tuple[int, str, str]] = {}
        self._counts: Counter[int] = Counter()
        self._blocks: list[_Block] = []
        try:
            self.damaged = not self._survey(path.stat().st_size)
        except _BROKEN:
            self.damaged = True
        if self.damaged or not (self._counts and self._channels and self._schemas):
            self._count_by_reading()
        for channel, (schema, name, encoding) in self._channels.items():
            type_name, definition = self._schemas.get(schema, ("", ""))
            topic = self.topics.setdefault(name, Topic(type_name, encoding, definition))
            topic.count += self._counts[channel] if topic.type == type_name else 0

    def close(self) -> None:
        self._file.close()

    def _survey(self, file_size: int) -> bool:
        """Find the blocks without reading them. False if the file does not end as it should."""
        at = len(MAGIC)
        while True:
            self._file.seek(at)
            opcode, size = _RECORD.unpack(self._file.read(_RECORD.size))
            end = min(at + _RECORD.size + size, file_size)
            if opcode in (0, _FOOTER):
                return bool(opcode)
            if end - at > MAX_RECORD_BYTES and opcode in (_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK):
                raise BagError(f"{self._path} has a record over {MAX_RECORD_BYTES >> 20} MB")
            if opcode == _CHUNK:
                first_ns = _CHUNK_HEAD.unpack(self._file.read(_CHUNK_HEAD.size))[0]
                self._blocks.append(_Block(first_ns, at + _RECORD.size, end - at - 9, True))
            elif opcode == _MESSAGE:
                self._add_loose(
                    _MESSAGE_HEAD.unpack(self._file.read(_MESSAGE_HEAD.size))[1], at, end
                )
            elif opcode in (_SCHEMA, _CHANNEL, _STATISTICS):
                self._note(opcode, self._file.read(min(end - at - 9, MAX_RECORD_BYTES)))
            at = end

    def _add_loose(self, time_ns: int, at: int, end: int) -> None:
        last = self._blocks[-1] if self._blocks else None
        if last and not last.is_chunk and end - last.offset < _LOOSE_BYTES:
            self._blocks[-1] = last._replace(
                first_ns=min(last.first_ns, time_ns), size=end - last.offset
            )
        else:
            self._blocks.append(_Block(time_ns, at, end - at, False))

    def _note(self, opcode: int, body: bytes) -> None:
        key, schema = struct.unpack_from("<HH", body)
        if opcode == _SCHEMA:
            name, _, definition = _strings(body, 2, 3)
            self._schemas[key] = (name, definition)
        elif opcode == _CHANNEL:
            topic, encoding = _strings(body, 4, 2)
            self._channels[key] = (schema, topic, encoding)
        else:
            (size,) = struct.unpack_from("<I", body, 42)
            self._counts = Counter(dict(struct.iter_unpack("<HQ", body[46 : 46 + size])))

    def _count_by_reading(self) -> None:
        self._counts.clear()
        for block in self._blocks:
            data, at = self._unpack(block), 0
            try:
                while at < len(data):
                    opcode, size = _RECORD.unpack_from(data, at)
                    at += _RECORD.size + size
                    if at <= len(data) and opcode == _MESSAGE:
                        self._counts[_MESSAGE_HEAD.unpack_from(data, at - size)[0]] += 1
                    elif at <= len(data) and opcode in (_SCHEMA, _CHANNEL):
                        self._note(opcode, data[at - size : at])
            except _BROKEN:
                self.damaged = True

    def _unpack(self, block: _Block) -> bytes:
        """The block's records, or as many bytes of them as can be had."""
        self._file.seek(block.offset)
        if not block.is_chunk:
            return self._file.read(block.size)
        _, size, name_size = _CHUNK_HEAD.unpack(self._file.read(min(block.size, _CHUNK_HEAD.size)))
        left = block.size - _CHUNK_HEAD.size
        codec = self._file.read(min(left, name_size + 8))[:name_size]
        packed = self._file.read(max(0, left - name_size - 8))
        records = b""
        try:
            if size > MAX_RECORD_BYTES:
                raise BagError(f"{self._path} has a chunk over {MAX_RECORD_BYTES >> 20} MB")
            if codec == b"zstd":
                records = zstandard.ZstdDecompressor().stream_reader(packed).read(size)
            elif codec == b"lz4":
                records = lz4.frame.LZ4FrameDecompressor().decompress(packed, max_length=size)
            elif not codec:
                records = packed[:size]
        except _BROKEN:
            pass
        self.damaged |= len(records) != size
        return records

    def batches(self, topics: Collection[str]) -> Iterator[MessageBatch]:
        wanted = {
            channel: name
            for channel, (schema, name, _) in self._channels.items()
            if name in topics and self._schemas.get(schema, ("",))[0] == self.topics[name].type
        }
        blocks = sorted(self._blocks)
        pending = MessageBatch([], [], [])
        for index, block in enumerate(blocks, 1):
            whole = self._collect(block, wanted, pending)
            pending = _in_order(pending)
            if not whole or index == len(blocks):
                self.damaged |= not whole
                yield pending
                return
            # Blocks may overlap in time: keep back what the next one may still come before.
            ready = bisect_left(pending.times_ns, blocks[index].first_ns)
            times_ns, names, raws = pending
            yield MessageBatch(times_ns[:ready], names[:ready], raws[:ready])
            del times_ns[:ready], names[:ready], raws[:ready]

    def _collect(self, block: _Block, wanted: dict[int, str], into: MessageBatch) -> bool:
        damaged, self.damaged = self.damaged, False
        data = self._unpack(block)
        whole, self.damaged = not self.damaged, damaged
        at, end = _alike(data, wanted, into), len(data)
        heads, (times_ns, topics, raws) = _BOTH_HEADS.unpack_from, into
        try:
            while at < end:
                opcode, size, channel, time_ns = heads(data, at)
                payload, at = at + 31, at + 9 + size
                if opcode == _MESSAGE:
                    if channel in wanted and at <= end:
                        times_ns.append(time_ns)
                        topics.append(wanted[channel])
                        raws.append(data[payload:at])
                elif not opcode:  # zeros, where the disk never wrote
                    return False
        except struct.error:  # too short for a message: cut off, or a writer's own kind of record
            size = int.from_bytes(data[at + 1 : at + 9], "little")
            at += 9 + size if data[at] else 0
        return whole and at == end


def _alike(data: bytes, wanted: dict[int, str], into: MessageBatch) -> int:
    """Take at once the first messages of a chunk, while they have one channel and one size.

    That is all of them in a recording of one topic. Returns where the others begin.
    """
    if len(data) < _BOTH_HEADS.size:
        return 0
    opcode, size, channel, _ = _BOTH_HEADS.unpack_from(data)
    stride: int = _RECORD.size + size
    if opcode != _MESSAGE or channel not in wanted or not 31 < stride <= len(data) // 16:
        return 0
    table = np.frombuffer(data, np.uint8, len(data) // stride * stride).reshape(-1, stride)
    count = int(np.append((table[:, :11] == table[0, :11]).all(axis=1), False).argmin())
    into.times_ns.extend(table[:count, 15:23].copy().view("<u8").ravel().tolist())
    into.topics.extend([wanted[channel]] * count)
    into.raws.extend(table[:count, 31:].copy().view(f"V{stride - 31}").ravel().tolist())
    return count * stride
