"""What excluding and pruning share in both kinds of database."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from navmetrics_ros.errors import StoreError


@dataclass(frozen=True)
class Pruned:
    """What was deleted, and what was old enough and kept.

    One of `targets` lacks the `unsynced` runs. `unreadable` has the reason for each id.
    """

    runs: int
    tracks: int
    unsynced: int = 0
    targets: tuple[str, ...] = ()
    unreadable: Mapping[str, str] = field(default_factory=dict)


def check_known(ids: Sequence[str], known: Collection[str], where: object) -> None:
    if unknown := [run_id for run_id in ids if run_id not in known]:
        raise StoreError(f"{where} has no run {unknown[0]!r}; nothing was changed")
