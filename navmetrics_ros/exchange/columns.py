"""Which column of another tool's table holds which field of a run."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from navmetrics_ros.core.ratios import path_ratio
from navmetrics_ros.core.record import RUN_CHECKS, checked, outcome_named
from navmetrics_ros.core.values import nearest
from navmetrics_ros.errors import NavmetricsError, RecordError, SettingsError, StoreError
from navmetrics_ros.exchange.imported import field_name, is_input
from navmetrics_ros.exchange.usual_names import FACTORS, implied_fields, usual_fields
from navmetrics_ros.exchange.verdicts import FLAG_FIELDS, VERDICT_FIELDS, as_number, verdict_fields

NO_OUTCOME = "name the column that tells how a run ended with --column success=COLUMN"
Cell = Callable[[str, str], Any]  # a column's value, read as a field; None if it is empty
_ENTRY = re.compile(r"([^=]+)=([^*:]*)(?:\*\s*(\d*\.?\d+(?:[eE][+-]?\d+)?)\s*|:(.+))?")
_DECIDING = {"outcome", "success"}
_ROUNDED_SPL = 0.02
# Other tools use these names for other things: `goal` for a room, `start` for a time.
_INCIDENTAL = {
    *("start", "goal", "end", "via", "kind", "track", "optimal_path"),
    *("settings", "warnings", "error_code", "efficiency"),
}
_log = logging.getLogger(__name__)


class _Use(NamedTuple):
    """A column as a field: times `factor`, or true where it is `value`."""

    field: str
    column: str
    factor: float = 1.0
    value: str | None = None
    guessed: bool = False


class _Layout(NamedTuple):
    """A table's columns: those put to a use, those that keep their names, and those for `extra`."""

    uses: Sequence[_Use]
    same: Sequence[str]
    own: Sequence[str]
    outcome: str | None = None  # its column, if no other is put to a use


def _parsed(entry: str) -> _Use:
    found = _ENTRY.fullmatch(entry)
    if not found:
        raise SettingsError(
            f"--column takes FIELD=COLUMN, FIELD=COLUMN*0.001 or FLAG=COLUMN:VALUE, not {entry!r}"
        )
    field = field_name(found[1])
    if field not in VERDICT_FIELDS and not is_input(field):
        hint = nearest(field, [*VERDICT_FIELDS, *RUN_CHECKS])
        raise SettingsError(f"--column {entry}: {field} is no field; the nearest is {hint}")
    if found[4] and field not in FLAG_FIELDS:
        raise SettingsError(f"--column {entry}: only {', '.join(FLAG_FIELDS)} take a value")
    return _Use(field, field_name(found[2]), float(found[3] or 1), found[4])


class ColumnMap:
    """Renames the rows of one file, by `--column` entries and then by the usual names."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self._chosen = list(map(_parsed, entries))
        self.chosen_columns = frozenset(use.column for use in self._chosen)
        self._names: set[str] = set()  # of the columns in other tools' rows so far
        self._matched: set[_Use] = set()
        self._layout = lru_cache(maxsize=256)(self._laid_out)
        self.tells_outcome = lru_cache(maxsize=256)(self._tells_outcome)

    def _tells_outcome(self, *columns: str) -> bool:
        uses = self._uses(set(map(field_name, columns)))
        return any(use.field in _DECIDING and use.column for use in uses)

    def _uses(self, names: set[str]) -> list[_Use]:
        chosen = [use for use in self._chosen if use.column in names or not use.column]
        taken = {use.field for use in chosen}
        if any(use.field in _DECIDING and use.column for use in chosen):
            taken |= _DECIDING
        free = sorted(names - {use.column for use in chosen})
        # A table with an outcome has this project's names, and its other columns are its own.
        ours = "outcome" in free and "outcome" not in taken
        usual = {"outcome": "outcome"} if ours else usual_fields(free)
        rivals = Counter(usual.values())
        return chosen + [
            _Use(field, name, FACTORS.get(name, 1.0), guessed=True)
            for name, field in usual.items()
            if field not in taken
            and (field in VERDICT_FIELDS or (rivals[field] == 1 and field not in free))
        ]

    def _laid_out(self, columns: tuple[str, ...]) -> _Layout:
        names = {field_name(column): column for column in columns}
        if "outcome" in names and names.keys() & {"schema", "ending"}:  # an export
            return _Layout((), (), (), names["outcome"])
        self._names |= names.keys()
        uses = self._uses(set(names))
        if not any(use.field in _DECIDING and use.column for use in uses):
            raise RecordError(f"a run needs an outcome; {NO_OUTCOME}")
        measured = {use.column for use in uses if use.field not in VERDICT_FIELDS}
        judged = {use.column for use in uses if use.field in VERDICT_FIELDS} - {"spl"}
        displaced = {use.field for use in uses} | judged | {"outcome"}
        rest = [column for column in columns if field_name(column) not in measured]
        return _Layout(
            [use._replace(column=names[use.column]) for use in uses if use.column],
            [column for column in rest if field_name(column) not in displaced],
            [column for column in rest if field_name(column) in displaced],
            names["outcome"] if uses == [_Use("outcome", "outcome", guessed=True)] else None,
        )

    def renamed(self, columns: tuple[str, ...], cell: Cell) -> tuple[dict[str, Any], ...]:
        """A row under the names of fields, and its cells that are no field whatever their name."""
        uses, same, own, outcome = self._layout(columns)
        if outcome and cell(outcome, "") is None:
            raise RecordError(f"{outcome} it is empty")
        if outcome and (not uses or outcome_named(str(cell(outcome, "")))):
            return {column: cell(column, field_name(column)) for column in columns}, {}
        if not outcome:
            own = [*own, *(column for column in same if _means_another_thing(column, cell))]
        row = {column: cell(column, field_name(column)) for column in same if column not in own}
        row |= {use.field: None for use in uses if use.field not in VERDICT_FIELDS}
        said: dict[str, dict[str, Any]] = defaultdict(dict)
        for use in uses:
            if use.field in VERDICT_FIELDS:
                cells = said[use.field]
                cells[use.column] = cells.get(use.column) or self._said(use, cell)
            elif (value := _measured(use, cell)) is not None:
                if row[use.field] not in (None, value):
                    raise RecordError(f"{use.column} is a second column for {use.field}")
                row[use.field] = value
        named = {field_name(column): value for column, value in row.items()}
        verdict = verdict_fields(said, has_collisions="collisions" in named)
        row |= {name: value for name, value in verdict.items() if named.get(name) is None}
        guessed = {use.field: use.column for use in uses if use.guessed}
        _check_spl(named, guessed)
        kept = {column: value for column in own if (value := cell(column, "")) is not None}
        return row | implied_fields(named, guessed), kept

    def _said(self, use: _Use, cell: Cell) -> Any:
        if field_name(use.column) == "spl" and use.field == "success":
            return None if (spl := cell(use.column, "spl")) is None else spl != 0
        value = cell(use.column, "")
        if value is None or use.value is None:
            return value
        number = as_number(value)
        same = str(value).strip().lower() == use.value.strip().lower()
        if same or (number is not None and number == as_number(use.value)):
            self._matched.add(use._replace(column=field_name(use.column)))
            return True
        return False

    def check_used(self, path: Path) -> None:
        """After the last row: an entry that fits nothing is likely mistyped."""
        found = {use.field for use in self._chosen if use.column in self._names}
        for use in self._chosen if self._names else ():
            if use.column and use.field not in found:
                lack = f"{path} has no column {use.column}"
                own = "outcome" if use.field in _DECIDING - self._names else use.field
                if own not in self._names:
                    raise StoreError(f"{lack}; the nearest is {nearest(use.column, self._names)}")
                _log.warning("%s, so its %s is used", lack, own)
            elif use.value and use.column in self._names and use not in self._matched:
                _log.warning("%s: no row has %r under %s", path, use.value, use.column)


def _means_another_thing(column: str, cell: Cell) -> bool:
    if (field := field_name(column)) in _INCIDENTAL:
        try:
            checked({field: cell(column, field)}, RUN_CHECKS)
        except NavmetricsError:
            return True
    return False


def _measured(use: _Use, cell: Cell) -> Any:
    if use.field == "goal_distance_m" and str(cell(use.column, "")).lower() == "inf":
        return None  # Habitat's distance where no path leads to the goal
    value = cell(use.column, use.field)
    if use.field == "scenario" and type(value) is float and value.is_integer():
        value = int(value)  # or episode 7.0 would not pair with episode 7
    if value is not None and use.factor != 1:
        if type(value) not in (int, float):
            raise RecordError(f"{use.column} {str(value)[:60]!r}: only a number takes a factor")
        value *= use.factor
    if use.field in RUN_CHECKS and use.field != "started_at":
        checked({use.column: value}, {use.column: RUN_CHECKS[use.field]})
    return value


def _check_spl(row: Mapping[str, Any], guessed: Mapping[str, str]) -> None:
    """Lengths that were found by their usual names must give the row's own SPL."""
    names = ("optimal_length_m", "path_length_m", "spl")
    doubted = [name for name in names if name in guessed]
    if doubted and all(row.get(name) for name in names):
        optimal_m, path_m, spl = checked({name: row[name] for name in names}, RUN_CHECKS).values()
        if abs((ratio := path_ratio(optimal_m, path_m)) - spl) > _ROUNDED_SPL:
            field = doubted[-1]
            raise RecordError(
                f"{guessed[field]} as {field} gives an SPL of {ratio:.3f}, and the row says "
                f"{spl:g}; leave it out with --column {field}=, or name the right column"
            )
