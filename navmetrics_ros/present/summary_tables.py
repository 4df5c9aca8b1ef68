"""A summary as tables with its notes: in plain text, Markdown or LaTeX."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from navmetrics_ros.analysis.summary.figures import NORMALISED
from navmetrics_ros.analysis.summary.intervals import Estimate
from navmetrics_ros.core.metrics import METRICS, Metric
from navmetrics_ros.present.estimate_tables import (
    TERMINAL_WIDTH,
    configurations_table,
    groups_table,
)
from navmetrics_ros.present.formats import figure, printable
from navmetrics_ros.present.series import Estimates
from navmetrics_ros.present.tables import (
    Table,
    as_latex,
    as_markdown,
    as_text,
    latex_text,
    markdown_text,
)


@dataclass(frozen=True)
class SummaryTables:
    """A row for each group, or with no `names` for each metric. `scaled` is normalised scores."""

    names: Sequence[str]
    whole: Estimate
    groups: Estimates
    metrics: Sequence[Metric] | None = None
    scaled: Mapping[str, Mapping[str, float | None]] | None = None

    def notes(self) -> list[str]:
        return [f"Note: {warning}" for warning in self.whole.summary.warnings]

    def text(self) -> str:
        notes = "\n".join(map(printable, self.notes()))
        return _joined(*map(as_text, self._tables(TERMINAL_WIDTH)), notes)

    def markdown(self) -> str:
        notes = "\n".join(f"- {markdown_text(note)}" for note in self.notes())
        return _joined(*map(as_markdown, self._tables()), notes)

    def latex(self) -> str:
        """The notes are comments, for the author to take up in the caption."""
        notes = "".join(f"% {latex_text(note)}\n" for note in self.notes())
        return notes + _joined(*map(as_latex, self._tables()))

    def _tables(self, width: int | None = None) -> Iterator[Table]:
        if self.names:
            yield groups_table(
                self.names, self.groups, metrics=self.metrics, whole=self.whole, width=width
            )
        else:
            yield configurations_table((), {(): self.whole}, metrics=self.metrics)
        if self.scaled:
            yield normalised_table(self.scaled)


def normalised_table(scaled: Mapping[str, Mapping[str, float | None]]) -> Table:
    rows = [[label, *map(figure, scores.values())] for label, scores in scaled.items()]
    return Table(["Normalised", *(METRICS[name].title for name in NORMALISED)], rows)


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))
