"""Answer, with no model, a question that is after a fact: when it began, what changed, a metric, the logs."""

import re
from collections.abc import Iterator

from housecall.agents.reasoning.lookups import CALM, KINDS, MOST_ITEMS, Lookups, components_of
from housecall.agents.reasoning.questions import joined, service_in
from housecall.core.bundle import Bundle
from housecall.core.facts import Evidence
from housecall.core.report import Moment, Report
from housecall.reports.text import instant

MOST_TOPICS = 2
_WHY = re.compile(r"\b(?:why|wrong|broke|broken|what happened|(?:the|root) cause)\b")
_WHEN = re.compile(r"^(?:and |since )?when\b|\bhow long (?:has|have|ago)\b|\bwhat time\b")
_CALLS = {
    "changes.recent": re.compile(
        r"\b(?:(?:re)?deploy(?:ed|s)?|releas(?:e|ed|es)|roll(?:ed )?outs?|changes?|changed)\b"
    ),
    "logs.lines": re.compile(r"\b(?:logs?|logged|exceptions?|stack ?traces?)\b"),
    "traces.spans": re.compile(r"\b(?<!stack )(?:traces?|spans?|endpoints?|operations?)\b"),
    "topology.edges": re.compile(r"\b(?:who calls|what calls|call\W*$|callers|depend\w*|upstream|downstream)"),
    "kubernetes.state": re.compile(r"\b(?:pods?|restarts|restarted|restarting|crash\w*)\b"),
}


async def facts_asked_for(
    question: str, report: Report, bundle: Bundle, service: str | None
) -> tuple[str, tuple[Evidence, ...]]:
    """Nothing for a question that is after the cause, which the diagnosis answers."""
    text = question.lower()
    if _WHY.search(text):
        return "", ()
    if _WHEN.search(text) and not _CALLS["changes.recent"].search(text):
        return _beginning(report)
    lookups = Lookups.of(report, bundle, components_of(bundle))
    suspect = next((each.component for each in report.causes if each.component in lookups.components), "")
    said, evidence = [], []
    for capability, name in list(_calls(text, bundle))[:MOST_TOPICS]:
        # A release elsewhere may be the very thing that is asked about.
        about = service_in(question, lookups.components) if capability == "changes.recent" else service or suspect
        lookup, (_, *items) = await lookups.make(capability, about or "", name)
        found = [item.origin for item in items if isinstance(item.origin, Evidence)]
        subject = f"{name or capability.partition('.')[0].capitalize()}{f' of {about}' if about else ''}"
        if not found or CALM in lookup.detail:
            said.append(f"{subject}: {lookup.detail}")
        else:
            said += [each.detail for each in (found if capability == "topology.edges" else found[:1])]
            said += [f"({lookup.detail.rstrip('.')})"] * (len(items) == MOST_ITEMS or lookup.outcome == "partial")
        evidence += found
    return joined(*said), tuple(evidence)


def _calls(text: str, bundle: Bundle) -> Iterator[tuple[str, str]]:
    words = [word.strip(".:") for word in re.findall(r"[\w:.]+", text)]
    held = {name.lower(): name for name in bundle.signals.metrics["metric"].unique()}
    metrics = [held.get(word, word) for word in dict.fromkeys(words) if word in held or word in KINDS]
    others = [capability for capability, pattern in _CALLS.items() if pattern.search(text)]
    if "logs.lines" not in others:  # "errors in the logs"
        yield from (("metrics.series", name) for name in metrics)
    yield from ((capability, "") for capability in others if not (metrics and text.startswith("how")))


def _beginning(report: Report) -> tuple[str, tuple[Evidence, ...]]:
    moments = tuple(map(_moment, report.timeline[: MOST_ITEMS + 1]))
    if report.onset is None:
        return "The data shows no moment at which it began.", moments
    return f"It began at {instant(report.onset)}.", moments


def _moment(moment: Moment) -> Evidence:
    about = "" if moment.component in moment.text else f" ({moment.component})"
    return Evidence(source="timeline", query="", detail=f"{instant(moment.time)}: {moment.text}{about}")
