"""How a run ended, from the words and the flags in another tool's row."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from navmetrics_ros.core.record import outcome_named
from navmetrics_ros.core.run import Outcome
from navmetrics_ros.core.warnings import Warn
from navmetrics_ros.errors import RecordError

FLAG_FIELDS = ("success", "collided", "timed_out")
VERDICT_FIELDS = ("outcome", "reason", *FLAG_FIELDS)
FLAG_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y"), True),
    **dict.fromkeys(("false", "f", "no", "n"), False),
}
Cells = Mapping[str, Any]  # by column; None is an empty one


class _Meaning(NamedTuple):
    """What one cell says. A vague one leaves open whether the robot hit anything."""

    outcome: Outcome
    vague: bool = False
    inputs: Mapping[str, bool] = {}


_BY_FLAG = {True: _Meaning(Outcome.ARRIVED, True), False: _Meaning(Outcome.ABORTED, True)}
_WORDS = {
    word: meaning
    for words, meaning in (
        ("successful successsla reached goalreached reachedgoal", _Meaning(Outcome.ARRIVED)),
        ("pass passed", _BY_FLAG[True]),
        ("fail failed failure unsuccessful stuck rejected", _BY_FLAG[False]),
        ("notreached goalnotreached unreachable", _BY_FLAG[False]),
        ("crash crashed impulsehealthdepletion", _Meaning(Outcome.COLLISION)),
        # CostNav's. It leaves skipped missions out, and assists after a fall or a heavy hit.
        ("skipped pending", _Meaning(Outcome.INTERRUPTED)),
        ("physicalassistance", _Meaning(Outcome.ABORTED, True, {"assisted": True})),
        ("foodspoiled", _Meaning(Outcome.ABORTED, False, {"spoiled": True})),
    )
    for word in words.split()
}
# As in TaskResult.SUCCEEDED, STATUS_ABORTED and FAILURE_TIMEOUT.
_PREFIX = re.compile(r"(?:[a-z]\w*\.(?=[a-z]))*(?:status_)?(fail(?:ure|ed)?[\W_]+)?")


def as_number(value: Any) -> float | None:
    """A cell that is a number, true or false."""
    text = str(value).strip().lower()
    if text in FLAG_WORDS:
        return float(FLAG_WORDS[text])
    return float(text.replace(",", ".")) if re.fullmatch(r"\d{1,9}([.,]\d+)?", text) else None


@lru_cache(maxsize=1024)
def _meaning(text: str) -> _Meaning | None:
    """A bare number has none: 0 is success to a shell, 4 to ROS 2 and 3 to ROS 1."""
    _, failed, word = _PREFIX.split(text.strip().lower(), maxsplit=1)
    if word in FLAG_WORDS and word not in ("t", "f") and not failed:  # T may be a timeout
        return _BY_FLAG[FLAG_WORDS[word]]
    outcome = outcome_named(word)
    meaning = _Meaning(outcome) if outcome else _WORDS.get(re.sub("[^a-z]", "", word))
    unclear = meaning is None or meaning.outcome is Outcome.ARRIVED
    return _BY_FLAG[False] if failed and unclear else meaning


def _success(column: str, value: Any) -> _Meaning:
    number = as_number(value)
    meaning = _BY_FLAG[bool(number)] if number in (0, 1) else _meaning(str(value))
    if meaning is None:
        raise RecordError(
            f"{column} {str(value)[:60]!r}: must be true or false, with one run a row; "
            f"or say what an arrival has there with --column success={column}:VALUE"
        )
    return meaning


def _meanings(words: Cells, flags: Cells) -> dict[str, _Meaning]:
    """By column, what the row says. All agree on whether the run arrived."""
    found = {column: _success(column, v) for column, v in flags.items() if v is not None}
    has_flag = bool(found)
    for column, value in words.items():
        if meaning := _meaning(str(value)):
            found[column] = meaning
        elif value is not None and not has_flag:
            raise RecordError(
                f"{column} {str(value)[:60]!r}: must be one of {', '.join(Outcome)}; "
                f"or say what an arrival has there with --column success={column}:VALUE"
            )
    if not found:
        raise RecordError(f"{next(iter({**flags, **words}))} it is empty")
    arrived = {meaning.outcome is Outcome.ARRIVED: column for column, meaning in found.items()}
    if len(arrived) > 1:
        raise RecordError(
            f"{arrived[True]} says that the run arrived, and {arrived[False]} that it did not; "
            "choose with --column success=COLUMN"
        )
    return found


def _hits(cells: Cells) -> float | None:
    counts = {column: as_number(value) for column, value in cells.items() if value is not None}
    for column, count in counts.items():
        if count is None or count % 1:
            raise RecordError(f"{column} {str(cells[column])[:60]!r}: must be true or false")
    return max((count or 0.0 for count in counts.values()), default=None)


def verdict_fields(said: Mapping[str, Cells], *, has_collisions: bool) -> dict[str, Any]:
    """The fields of a run that follow from the cells of each of VERDICT_FIELDS."""
    words, reasons, flags, collided, timed_out = (said.get(name, {}) for name in VERDICT_FIELDS)
    meanings, hits = list(_meanings(words, flags).values()), _hits(collided)
    outcome = min(meanings, key=lambda meaning: meaning.vague).outcome
    if outcome is Outcome.ABORTED:
        causes = {m.outcome for reason in reasons.values() if (m := _meaning(str(reason)))}
        # Any other number in a column named timeout is the limit.
        late = Outcome.TIMEOUT in causes or 1 in map(as_number, timed_out.values())
        if hits or Outcome.COLLISION in causes:
            outcome = Outcome.COLLISION
        elif late:
            outcome = Outcome.TIMEOUT
    fields: dict[str, Any] = {name: v for m in meanings for name, v in m.inputs.items()}
    fields["outcome"] = outcome.value
    if hits is not None:
        fields["collisions"] = hits
    # A table with a place to name a collision has none where it names none.
    place = collided or reasons or (words and flags) or has_collisions
    if not place and all(meaning.vague for meaning in meanings):
        fields["warnings"] = ["collisions unknown: its row does not tell of them"]
        fields["warning_codes"] = [Warn.NO_CONTACT_TOPIC.code]
    return fields
