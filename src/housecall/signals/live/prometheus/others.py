"""Metrics that follow no convention: read some as they are, and own up to the rest."""

import re
from collections.abc import Collection, Sequence, Set
from dataclasses import replace

from housecall.signals.live.prometheus.api import Remarks
from housecall.signals.live.prometheus.plans import Plan, Planner
from housecall.signals.live.prometheus.recipes import Recipe
from housecall.signals.live.prometheus.requests import PLUMBING

MOST_CANDIDATES = 100  # whose labels are looked at
MOST_READ = 32  # at one query each
MOST_SERIES = 2000  # of one metric; more than that is a label for each user or request

# These describe the scrape, the build or the clock, and no fault shows in them alone.
_SILENT = re.compile(r"^(ALERTS|scrape_)|_(info|created)$|timestamp|(start|boot|up)_?time|last_seen")
# Best first: what users feel, then what runs out.
_TELLING = (
    re.compile(r"(?i)err|fail|timeout|exception|reject|drop|latenc|duration|delay|(^|_)(up|lag)($|_)|healthy"),
    re.compile(r"(?i)cpu|mem|heap|disk|queue|pool|pending|wait|conn|thread|restart|retr|usage|util"),
)


def uncovered(names: Collection[str], covered: Collection[str]) -> list[str]:
    """An application's own before the plumbing, and then those whose names speak of trouble."""

    def order(name: str) -> tuple[bool, list[bool], str]:
        return not _is_own(name), [not words.search(name) for words in _TELLING], name

    return sorted((name for name in names if name not in covered and not _SILENT.search(name)), key=order)


def candidates(left: Sequence[str], names: Collection[str]) -> list[str]:
    """Plain counters and gauges. The parts of a histogram of sizes say little, and cost much."""

    def is_part(name: str) -> bool:
        stem = re.sub(r"_(bucket|count|sum|max)$", "", name)
        return f"{stem}_count" in names and f"{stem}_sum" in names

    return [name for name in left if _is_own(name) and not is_part(name)][:MOST_CANDIDATES]


def other_plans(planner: Planner, recipes: Sequence[Recipe], measured: Set[str], remarks: Remarks) -> list[Plan]:
    """Those of the service in trouble first. Nothing is summed, since nothing says that it may be.

    `measured` are the services whose latency or errors are read. There a name that says nothing adds only the risk
    that a batch job's start is taken for the fault.
    """

    def is_worth_reading(plan: Plan) -> bool:
        telling = any(words.search(plan.recipe.family) for words in _TELLING)
        return plan.series <= MOST_SERIES and (telling or not plan.services <= measured)

    leads = {planner.query.service, *planner.query.leads}
    plans = filter(None, (planner.plan(replace(recipe, optional=True)) for recipe in recipes))
    ranked = sorted(plans, key=lambda plan: leads.isdisjoint(plan.services))
    kept = list(filter(is_worth_reading, ranked))[:MOST_READ]
    read = {plan.recipe.family for plan in kept}
    remarks.unread += [plan.recipe.family for plan in ranked if plan.recipe.family not in read]
    return kept


def _is_own(name: str) -> bool:
    return ":" not in name and not PLUMBING.match(name)
