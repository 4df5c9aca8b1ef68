"""A table of text, written for the terminal, in Markdown or in LaTeX. Users' text stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.latex import latex_text

__all__ = ["Table", "as_latex", "as_markdown", "as_text", "latex_text", "markdown_text"]
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]|^[#+=-](?!\d)|(?<=\d)[.)](?= |$)")
# GitHub finds mentions, references, emoji and addresses after Markdown has undone its escapes.
_LINKS = re.compile(r"@(?=\w)|(?:#|\bgh-)(?=\d)|:(?=//|[a-z][\w\\+-]*:)|\bwww(?=\.)", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "&#8203;"
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")


@dataclass(frozen=True)
class Table:
    """Cells as they are to be read. `text_columns` are aligned left, and the others right."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Collection[int] = (0,)
    # Short lines that stand under it, and explain its signs.
    legend: Sequence[str] = ()


def as_text(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in (table.head, *table.rows)]
    lines = ("  ".join(row).rstrip() for row in _aligned(rows, table.text_columns))
    return "\n".join([*lines, *map(printable, table.legend)])


def as_markdown(table: Table) -> str:
    """A table of GitHub's Markdown, which also lines up as plain text."""
    cells = [[markdown_text(cell) for cell in row] for row in (table.head, *table.rows)]
    head, rule, *rows = _aligned(
        [cells[0], ["---"] * len(table.head), *cells[1:]], table.text_columns
    )
    for i, cell in enumerate(rule):
        rule[i] = "-" * (len(cell) - 1) + ("-" if i in table.text_columns else ":")
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))
    return "\n\n".join([lines, *map(markdown_text, table.legend)])


def as_latex(table: Table) -> str:
    """A `tabular` that needs only the package booktabs."""
    left, count = table.text_columns, len(table.head)
    cells = [
        [latex_text(cell if i in left else _MINUS.sub("−", cell)) for i, cell in enumerate(row)]
        for row in table.rows
    ]
    head, *rows = (
        " & ".join(row) + r" \\"
        for row in _aligned([list(map(latex_text, table.head)), *cells], left)
    )
    columns = "".join("l" if i in left else "r" for i in range(count))
    legend = [
        rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {latex_text(line)}}} \\"
        for note in table.legend
        for line in textwrap.wrap(note, max(45, len(head) - 10))  # or it widens the last column
    ]
    body = [r"\toprule", head, r"\midrule", *rows, r"\bottomrule", *legend]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}"])


def markdown_text(text: str) -> str:
    """One line that Markdown shows as it is, and in which GitHub links and notifies nothing."""

    def escaped(found: re.Match[str]) -> str:
        ends_a_number = found[0] in ".)" and not found.string[: found.start()].isdigit()
        return found[0] if ends_a_number else "\\" + found[0]  # only a leading one starts a list

    text = " ".join(printable(text).split())
    text = text if text == "-" else _MARKUP.sub(escaped, text)
    return _LINKS.sub(lambda found: found[0] + _ZERO_WIDTH_SPACE, text)


def _aligned(rows: Sequence[Sequence[str]], left: Collection[int]) -> list[list[str]]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return [
        [
            (cell.ljust if i in left else cell.rjust)(width + len(cell) - _width(cell))
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    ]


def _width(text: str) -> int:
    """In a terminal, where a Chinese character takes two places and an accent none."""
    if text.isascii():
        return len(text)
    letters = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in letters)
