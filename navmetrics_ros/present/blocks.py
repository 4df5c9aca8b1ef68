"""A short document of tables and lines, written for the terminal or as Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.tables import Table, as_markdown, as_text, markdown_text


@dataclass(frozen=True)
class Lines:
    """Sentences that stand together, each on its own line. With none, the title goes too."""

    lines: Sequence[str]
    title: str = ""


Block = Table | Lines


def blocks_text(blocks: Iterable[Block]) -> str:
    def written(block: Block) -> str:
        if isinstance(block, Table):
            return as_text(block)
        lines = ["  " * bool(block.title) + line for line in block.lines]
        return "\n".join(map(printable, [block.title] * bool(block.title and lines) + lines))

    return "\n\n".join(filter(None, map(written, blocks)))


def blocks_markdown(blocks: Iterable[Block]) -> str:
    def written(block: Block) -> str:
        if isinstance(block, Table):
            return as_markdown(block)
        lines = list(map(markdown_text, block.lines))
        if not (block.title and lines):
            return "\\\n".join(lines)  # a backslash keeps each on its own line
        return f"**{markdown_text(block.title)}**\n\n" + "\n".join(f"- {line}" for line in lines)

    return "\n\n".join(filter(None, map(written, blocks)))
