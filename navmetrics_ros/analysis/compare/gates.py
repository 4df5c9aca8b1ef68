"""Conditions on a comparison that fail a CI job, and their results as JUnit XML."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from navmetrics_ros.analysis.compare.columns import RANKED
from navmetrics_ros.analysis.compare.comparison import CompareError, Comparison, Verdict
from navmetrics_ros.core.metrics import Metric, averaged, by_any_name

EXAMPLES = "worse, spl:worse, 'success<90%', 'time.change>10%', 'srcc.spl<0.8'"
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WORSE = re.compile(r"(?:(\w+)(?:\s*[:=]\s*|\s+))?worse")
_LIMIT = re.compile(
    r"(?:(?P<rank>srcc|mmrv)\.)?(?P<name>\w+)(?P<change>\.change)?\s*(?P<test>[<>]=?)\s*"
    r"(?P<limit>[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?P<percent>%)?"
)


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
    """Whether a gate failed, and the figure that decided it."""

    rule: str
    failed: bool
    reason: str


def parse_gate(text: str) -> Gate:
    """Read one `--fail-if` rule."""
    rule = " ".join(text.lower().split())
    if found := _WORSE.fullmatch(rule):
        return Gate(rule, _metric(found[1]) if found[1] else None)
    found = _LIMIT.fullmatch(rule) if len(rule) < 100 else None
    if not found or (found["rank"] and found["change"]):
        raise CompareError(f"cannot read the gate {text[:100]!r}; examples: {EXAMPLES}")
    rank, name = found["rank"], found["name"]
    if name in ("srcc", "mmrv") and not rank and not found["change"]:
        rank, name = name, "spl"
    metric = _metric(name)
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


def _metric(name: str) -> Metric:
    if name not in (known := by_any_name(averaged())):
        raise CompareError(
            f"no metric {name!r}; there are: {', '.join(m.word for m in averaged())}"
        )
    return known[name]


def check(gate: Gate, comparison: Comparison, again: Callable[[float], Comparison]) -> GateResult:
    """Try a gate. `again` makes the same comparison at another confidence.

    A gate on something unknown fails: a sensor that went silent must not turn a job green.
    """
    metric = gate.metric
    if metric is None:
        return _any_worse(gate, comparison, again)
    change = comparison.measures[metric.name]
    if not gate.test:
        failed = change.verdict in (Verdict.WORSE, Verdict.UNKNOWN)
        return GateResult(gate.rule, failed, f"{metric.title}: {change.words}")
    correlation = comparison.srcc.get(metric.name)
    known = change.difference is not None
    what, value = {
        "value": ("B's value", (change.b or 0.0) + change.b_left_out if known else None),
        "change": ("B − A", change.difference),
        "relative": (
            "the change",
            (change.difference or 0.0) / abs(change.a) if change.a else None,
        ),
        "srcc": ("SRCC", correlation.value if correlation else None),
        "mmrv": ("MMRV", comparison.mmrv.get(metric.name)),
    }[gate.subject]
    if value is None:
        return GateResult(gate.rule, True, f"{metric.title}: {what} is unknown")
    shown = f"{value:+.2%}" if gate.subject == "relative" else f"{value:.4g}"
    failed = _TESTS[gate.test](round(value, 12), round(gate.limit, 12))
    return GateResult(gate.rule, failed, f"{metric.title}: {what} is {shown}")


def _worse(comparison: Comparison) -> str:
    changes = comparison.measures
    gated = (metric for metric in averaged() if metric.gated)
    return ", ".join(m.word for m in gated if changes[m.name].verdict is Verdict.WORSE)


def _any_worse(
    gate: Gate, comparison: Comparison, again: Callable[[float], Comparison]
) -> GateResult:
    if not (alone := _worse(comparison)):
        return GateResult(gate.rule, False, "no gated metric is shown to be worse")
    # Each look is a chance of a false alarm, so they share the error rate (Bonferroni).
    # Only the worse half of each interval's error counts.
    looks = sum(m.gated and comparison.measures[m.name].low is not None for m in averaged())
    confidence = 1 - (1 - comparison.confidence) * min(1, 2 / looks)
    if together := _worse(again(confidence)):
        return GateResult(gate.rule, True, f"worse: {together}")
    reason = f"worse on its own ({alone}), but within chance for one of {looks} metrics"
    return GateResult(gate.rule, False, reason)


def junit_xml(results: Sequence[GateResult], output: str) -> bytes:
    """One test case a gate, with `output` as the suite's log."""
    counts = {"tests": str(len(results)), "failures": str(sum(r.failed for r in results))}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="navmetrics compare", errors="0")
    for result in results:
        case = ElementTree.SubElement(
            suite, "testcase", classname="navmetrics.compare", name=f"fail if {result.rule}"
        )
        if result.failed:
            ElementTree.SubElement(case, "failure", message=result.reason)
        ElementTree.SubElement(case, "system-out").text = result.reason
    ElementTree.SubElement(suite, "system-out").text = output
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document
