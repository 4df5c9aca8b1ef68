"""Conditions on a comparison that fail a CI job, and their results as JUnit XML."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from xml.etree import ElementTree

from navmetrics_ros.analysis.compare.changes import Change, Verdict
from navmetrics_ros.analysis.compare.comparison import Comparison
from navmetrics_ros.analysis.compare.margins import NUMBER, CompareError, metric_named
from navmetrics_ros.analysis.compare.mismatches import some
from navmetrics_ros.analysis.run_table import RANKED
from navmetrics_ros.core.groups import json_name
from navmetrics_ros.core.metrics import Aggregate, Metric, Unit, averaged

EXAMPLES = "worse, spl:worse, 'success<90%', 'time.change>10%', 'srcc.spl<0.8'"
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WORSE = re.compile(r"(?:(\w+)(?:\s*[:=]\s*|\s+))?worse")
_LIMIT = re.compile(
    r"(?:(?P<rank>srcc|mmrv)\.)?(?P<name>\w+)(?P<change>\.change)?\s*(?P<test>[<>]=?)\s*"
    rf"(?P<limit>{NUMBER})\s*(?P<percent>%)?"
)


class Result(str, Enum):
    """What came of a gate."""

    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Gate:
    """One `--fail-if` rule.

    With no `test` it fails on the verdict `worse`: of its metric, or of any gated one.
    """

    rule: str
    metric: Metric | None = None
    subject: str = "value"  # or change, relative, srcc, mmrv
    test: str = ""
    limit: float = 0.0


@dataclass(frozen=True)
class GateResult:
    """What came of a gate, and why. Among several, `configuration` names the one that is B."""

    rule: str
    result: Result
    reason: str
    configuration: str | None = None

    @property
    def failed(self) -> bool:
        return self.result is Result.FAILED

    @property
    def title(self) -> str:
        return f"{self.configuration}: " * bool(self.configuration) + f"fail if {self.rule}"

    def stops_the_job(self, allow_undecided: bool) -> bool:
        return self.failed or (self.result is Result.UNDECIDED and not allow_undecided)

    def to_dict(self, allow_undecided: bool) -> dict[str, object]:
        """A program that knows only `failed` must not go on where the command would not."""
        return vars(self) | {"failed": self.stops_the_job(allow_undecided)}


def parse_gate(text: str) -> Gate:
    """Read one `--fail-if` rule."""
    rule = " ".join(text.lower().split())
    if found := _WORSE.fullmatch(rule):
        return Gate(rule, metric_named(found[1]) if found[1] else None)
    found = _LIMIT.fullmatch(rule) if len(rule) < 100 else None
    if not found or (found["rank"] and found["change"]):
        raise CompareError(f"cannot read the gate {text[:100]!r}; examples: {EXAMPLES}")
    rank, name = found["rank"], found["name"]
    if name in ("srcc", "mmrv") and not rank and not found["change"]:
        rank, name = name, "spl"
    metric = metric_named(name)
    subject = rank or ("change" if found["change"] else "value")
    limit = float(found["limit"]) / (100 if found["percent"] else 1)
    if rank and metric.name not in RANKED:
        raise CompareError(f"gate {rule!r}: there is an {rank.upper()} for spl and success only")
    low, high = metric.limits
    if found["percent"] and math.isinf(high - low):
        if subject != "change":
            raise CompareError(f"gate {rule!r}: per cent of what? Write {name}.change")
        subject = "relative"
    if subject == "value" and limit < low:
        raise CompareError(
            f"gate {rule!r}: {name} is never under {low:g}; for B − A, {name}.change"
        )
    if subject != "relative" and (limit > high if subject == "value" else abs(limit) > high - low):
        raise CompareError(
            f"gate {rule!r}: {name} runs from {low:g} to {high:g}; for per cent, add %"
        )
    return Gate(rule, metric, subject, found["test"], limit)


def check(gate: Gate, comparison: Comparison, again: Callable[[float], Comparison]) -> GateResult:
    """Try a gate. `again` makes the same comparison at another confidence.

    A gate on something unknown fails: a sensor that went silent must not turn a job green.
    """
    if gate.metric is None:
        result, reason = _any_worse(comparison, again)
    elif gate.test:
        result, reason = _limit(gate, gate.metric, comparison)
    else:
        result, reason = _worse(gate.metric, comparison.measures[gate.metric.name])
    doubts = [*comparison.coverage.gaps, *(() if gate.test else _worse_groups(gate, comparison))]
    if result is not Result.FAILED and doubts:
        result, reason = Result.UNDECIDED, "; ".join(doubts)
    return GateResult(gate.rule, result, reason)


def _worse_groups(gate: Gate, comparison: Comparison) -> Iterator[str]:
    for metric in [gate.metric] if gate.metric else (m for m in averaged() if m.gated):
        changes = {key: part.measures.get(metric.name) for key, part in comparison.groups.items()}
        if keys := [key for key, c in changes.items() if c and c.verdict is Verdict.WORSE]:
            yield f"{metric.word} is worse in {some(list(map(json_name, keys)))}"


def _worse(metric: Metric, change: Change) -> tuple[Result, str]:
    if change.verdict in (Verdict.WORSE, Verdict.UNKNOWN):
        return Result.FAILED, f"{metric.title}: {change.words}"
    result = Result.UNDECIDED if change.undecided else Result.PASSED
    return result, f"{metric.title}: {change.undecided or change.words}"


def _limit(gate: Gate, metric: Metric, comparison: Comparison) -> tuple[Result, str]:
    change = comparison.measures[metric.name]
    correlation = comparison.srcc.get(metric.name)
    known = change.difference is not None
    relative = (change.difference or 0.0) / abs(change.a) if change.a else None
    what, value = {
        "value": ("B's value", (change.b or 0.0) + change.b_left_out if known else None),
        "change": ("B − A", change.difference),
        "relative": ("the change", 0.0 if change.difference == 0 else relative),
        "srcc": ("SRCC", correlation.value if correlation else None),
        "mmrv": ("MMRV", comparison.mmrv.get(metric.name)),
    }[gate.subject]
    if value is None:
        return Result.FAILED, f"{metric.title}: {what} is unknown"
    if gate.subject == "value" and metric.name in comparison.whole_b:
        # The runs that have no partner in A are B's too.
        value = (min if "<" in gate.test else max)(value, comparison.whole_b[metric.name])
    shown = f"{value:+.2%}" if gate.subject == "relative" else f"{value:.4g}"
    if metric.unit is Unit.PERCENT and gate.subject in ("value", "change"):
        shown = f"{100 * value:.4g}%"
    failed = _TESTS[gate.test](round(value, 12), round(gate.limit, 12))
    return Result.FAILED if failed else Result.PASSED, f"{metric.title}: {what} is {shown}"


def _gated(comparison: Comparison) -> dict[str, Change]:
    return {m.word: comparison.measures[m.name] for m in averaged() if m.gated}


def shared_confidence(confidence: float, looks: int) -> float:
    """Each look is a chance of a false alarm, so they share the error rate (Bonferroni).

    Only the worse half of each interval's error counts.
    """
    return 1 - (1 - confidence) * min(1, 2 / max(1, looks))


def _any_worse(comparison: Comparison, again: Callable[[float], Comparison]) -> tuple[Result, str]:
    changes = usual = _gated(comparison)
    alone = ", ".join(word for word, change in changes.items() if change.verdict is Verdict.WORSE)
    looks = sum(change.low is not None for change in changes.values())
    if any(m.better * (changes[m.word].difference or 0) < 0 for m in averaged() if m.gated):
        changes = _gated(again(shared_confidence(comparison.confidence, looks)))
    both = {word: {usual[word].verdict, change.verdict} for word, change in changes.items()}
    if worse := [word for word, verdicts in both.items() if verdicts == {Verdict.WORSE}]:
        return Result.FAILED, f"worse: {', '.join(worse)}"
    doubts = defaultdict(list)
    for word, change in changes.items():
        if doubt := usual[word].undecided or change.undecided:
            doubts[doubt].append(word)
    if doubts:
        return Result.UNDECIDED, "; ".join(f"{', '.join(w)}: {why}" for why, w in doubts.items())
    borderline = f"worse on its own ({alone}), but within chance for one of {looks} metrics"
    # Lost goals and collisions are too dear for the benefit of that doubt.
    for metric in (m for m in averaged() if m.gated and m.aggregate is Aggregate.RATE):
        if comparison.measures[metric.name].verdict is Verdict.WORSE:
            return Result.UNDECIDED, borderline
    if alone:
        return Result.PASSED, borderline
    return Result.PASSED, "no gated metric is shown to be worse"


def junit_xml(results: Sequence[GateResult], output: str, *, allow_undecided: bool) -> bytes:
    """One test case a gate, with `output` as the suite's log. One that is allowed is skipped."""
    failures = sum(result.stops_the_job(allow_undecided) for result in results)
    skipped = sum(result.result is not Result.PASSED for result in results) - failures
    counts = {"tests": str(len(results)), "failures": str(failures)}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(
        root, "testsuite", counts, name="navmetrics compare", errors="0", skipped=str(skipped)
    )
    for result in results:
        case = ElementTree.SubElement(
            suite, "testcase", classname="navmetrics.compare", name=result.title
        )
        if result.stops_the_job(allow_undecided):
            ElementTree.SubElement(case, "failure", message=result.reason, type=result.result.value)
        elif result.result is Result.UNDECIDED:
            ElementTree.SubElement(case, "skipped", message=result.reason)
        ElementTree.SubElement(case, "system-out").text = result.reason
    ElementTree.SubElement(suite, "system-out").text = output
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document
