"""A service that is down says nothing itself, but its callers' errors name it."""

import re
from collections.abc import Collection, Sequence

from housecall.analysis.graph import CallGraph
from housecall.analysis.logs.severity import UNREACHABLE
from housecall.core.facts import Fact

_NAME = re.compile(r"[A-Za-z][\w-]*")


def mention_facts(facts: Sequence[Fact], services: Collection[str], graph: CallGraph) -> list[Fact]:
    """`services` are those that have telemetry of their own."""
    found = []
    for fact in facts:
        if fact.kind not in ("log.new", "log.surge", "log.relayed") or fact.details["severity"] == "info":
            continue
        # Where its dependencies are known, a name that is not among them is a caller's, or just a word.
        candidates = graph.dependencies(fact.component) if fact.component in graph else services
        named = {name for name in _NAME.findall(fact.details["line"]) if name in candidates} - {fact.component}
        for name in sorted(named):
            # A timeout may come from anywhere below, and a callee with telemetry can speak for itself.
            down = name not in services and UNREACHABLE.search(fact.details["line"])
            details = {**fact.details, "caller": fact.component, "state": "unreachable" if down else "unknown"}
            found.append(fact.model_copy(update={"component": name, "kind": "log.named", "details": details}))
    return found
