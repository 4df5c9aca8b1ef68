"""Running sums over runs, so that a summary never needs the history again."""

from collections.abc import Iterable, Mapping

# One named number that a run adds to a tally. `prefix:name` terms count things.
Term = tuple[str, float | None]
_ROUNDING = 1e-9


def term_of_kind(name: str, kind: bool | None, value: float | None) -> Term:
    """A term for `Tally.estimate`, where an unknown value counts as the mean of its kind.

    Only arrivals can lack an SPL, and only hits an impulse. Leaving those out would tilt the mean.
    """
    if kind is None:
        return name, value
    return (f"{name}/{kind:d}?", 1.0) if value is None else (f"{name}/{kind:d}", value)


class Tally:
    """Named sums, each with its count. `cost_model` overrules the one that its runs name."""

    def __init__(
        self, sums: Mapping[str, Iterable[float]] | None = None, cost_model: str | None = None
    ) -> None:
        self.sums = {name: list(pair) for name, pair in (sums or {}).items()}
        self.cost_model = cost_model

    def add(self, totals: Iterable[tuple[str, float]], runs: int = 1, *, sign: int = 1) -> None:
        """Count the terms of one run, or the sums of several. A sign of −1 takes them back."""
        for name, total in totals:
            pair = self.sums.setdefault(name, [0.0, 0.0])
            pair[0] += sign * runs
            pair[1] += sign * total
            if not pair[0]:
                del self.sums[name]
            elif abs(pair[1]) < _ROUNDING * abs(total):
                pair[1] = 0.0

    def merge(self, other: "Tally") -> None:
        for name, (runs, total) in other.sums.items():
            self.add([(name, total)], round(runs))

    def count(self, name: str) -> int:
        return round(self.sums[name][0]) if name in self.sums else 0

    def total(self, name: str) -> float:
        return self.sums[name][1] if name in self.sums else 0.0

    def mean(self, name: str) -> float | None:
        count = self.count(name)
        return self.total(name) / count if count else None

    def known(self, name: str) -> int:
        """How many runs, of whatever kind, have a value."""
        return sum(self.count(name + kind) for kind in ("", "/0", "/1"))

    def gaps(self, name: str) -> int:
        """How many runs count as the mean of their kind."""
        return self.count(f"{name}/0?") + self.count(f"{name}/1?")

    def estimate(self, name: str) -> float | None:
        """The mean over all kinds. None if some kind has only unknown values."""
        total, runs = self.total(name), self.count(name)
        for kind in (f"{name}/0", f"{name}/1"):
            mean, gaps = self.mean(kind), self.count(f"{kind}?")
            if mean is None and gaps:
                return None
            total += self.total(kind) + gaps * (mean or 0.0)
            runs += self.count(kind) + gaps
        return total / runs if runs else None

    def counts(self, prefix: str) -> dict[str, int]:
        """The total of each `prefix:name`, the commonest first."""
        names = [name for name in self.sums if name.startswith(f"{prefix}:")]
        found = {name.partition(":")[2]: round(self.total(name)) for name in names}
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))
