"""Adds a history to a store: its runs and maps, its excluded spans, and its heartbeats."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

from navmetrics_ros.core.conditions import Condition
from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.groups import CALENDAR
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.store.exclusions import KeepsSpans
from navmetrics_ros.store.history import History, RunFilter, pages
from navmetrics_ros.store.sqlite import Store, housekeeping
from navmetrics_ros.store.sqlite.writer import Relayed

_AT_ONCE = 2000
_EVER_S = 1e11
_INSTANT_S = 0.001


@dataclass
class Imported:
    """The runs that a store took, those that it had pruned, and the spans that are new to it.

    `excluded` of the runs counted in their source, and fall under an exclusion of the store's.
    """

    runs: int = 0
    pruned: int = 0
    spans: int = 0
    excluded: int = 0


def import_history(whole: History, part: History, chosen: Iterable[Run], path: Path) -> Imported:
    """`chosen` are the runs of `part`, which is the `whole` or one of its groups."""
    done, robots, batches = Imported(), set[str](), pages(chosen, _AT_ONCE)
    first = next(batches, [])  # a source that fails at once leaves no store behind
    spans = [span for span in whole.exclusions() if _may_matter(span, whole.where)]
    with Store(path, create=True) as store:

        @cache
        def saved_map_id(key: Hashable) -> str | None:
            if grid := part.map_for(key):
                store.save_map(grid)
            return grid.id if grid else None

        store.expect_many()
        done.spans = _add_spans(store, whole, spans)
        for page in chain([first], batches):
            ends_s = part.ends_s([run.id for run in page])
            relayed = {key: Relayed(at_s, None) for key, at_s in ends_s.items()}
            counting = {run.id for run in page if not run.excluded}
            bare = _without_spans(page, whole, spans)
            with store.transaction():
                runs = [run for run in bare if not store.was_pruned(run.id)]
                for index, run in enumerate(runs):
                    if (key := part.map_key(run)) and saved_map_id(key) and not run.map_id:
                        runs[index] = replace(run, map_id=saved_map_id(key))
                saved = store.save(runs, relayed=relayed)
            done.runs += len(runs)
            done.pruned += len(page) - len(runs)
            done.excluded += sum(bool(run.excluded) and run.id in counting for run in saved)
            robots.update(run.robot for run in page)
        _add_uptime(store, whole, None if part is whole else robots)
    return done


def _may_matter(span: Exclusion, where: RunFilter) -> bool:
    """False where the filter rules out all that it covers. Its reason may be another customer's."""
    if (where.since and span.until <= where.since) or (where.until and span.since >= where.until):
        return False
    labels = [Condition("label", tuple(where.labels))] if where.labels else []
    asked = [each for each in (*where.conditions, *labels) if each.name not in CALENDAR]
    both = replace(span, conditions=(*span.conditions, *asked))
    return all(both.values(each.name) != set() for each in asked)


def _add_spans(store: Store, source: History, spans: Sequence[Exclusion]) -> int:
    if not spans:
        return 0
    known, others = store.history().exclusions(), store.history().robots()
    own = source.robots() if isinstance(source, KeepsSpans) else others
    new = (span.kept_to(own, others) for span in spans if not span.among(known))
    return sum(housekeeping.add_span(store, span)[1] for span in new if span)


def _without_spans(runs: list[Run], source: History, spans: Sequence[Exclusion]) -> list[Run]:
    """The store excludes these runs anew by its copies of the spans, and so can undo that."""
    lifted = {
        run.id
        for run in runs
        if run.excluded and any(span.reason == run.excluded and span.covers(run) for span in spans)
    }
    if isinstance(source, KeepsSpans):
        for page in pages(list(lifted)):
            lifted.difference_update(source.excluded_by_id(page))
    return [with_exclusion(run, None) if run.id in lifted else run for run in runs]


def _add_uptime(store: Store, source: History, robots: Collection[str] | None) -> None:
    """Of these `robots`, or else of those that the source's filter asks for."""
    where = source.where
    since_s = where.since.timestamp() if where.since else -_EVER_S
    until_s = where.until.timestamp() if where.until else _EVER_S
    found = source.uptime(since_s, until_s)
    names = {each.name for each in where.conditions} | ({"label"} if where.labels else set())
    if found and robots is None and names - {"robot"}:  # one that was down throughout belongs too
        robots = {
            run.robot
            for run in source.outlines({"robot", *names})
            if where.is_met_by(run) and (not where.labels or run.label in where.labels)
        }
    for page in pages(found.items()):
        with store.transaction():
            for robot, (first_s, _, spans) in page:
                # Time before a history begins is unobserved, so the copy's must begin in time.
                begun = [(since_s - _INSTANT_S, since_s)] * (first_s < since_s)
                wanted = where.is_met_by_robot(robot) if robots is None else robot in robots
                if wanted and (spans or begun):
                    up_at_once = spans and spans[0][0] <= since_s
                    store.add_uptime(robot, spans if up_at_once else [*begun, *spans])
