"""Decide what to read when a query names no metric."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace

from housecall.core.phrases import first_few
from housecall.signals.live.prometheus import others, requests, resources, views
from housecall.signals.live.prometheus.api import Api, Remarks
from housecall.signals.live.prometheus.census import Census, native_histograms, take_census
from housecall.signals.live.prometheus.directory import LISTINGS, Directory
from housecall.signals.live.prometheus.expressions import metric_names
from housecall.signals.live.prometheus.named import recipes_by_type
from housecall.signals.live.prometheus.plans import Plan, Planner, census_labels
from housecall.signals.live.prometheus.recipes import Recipe
from housecall.signals.live.prometheus.requests import Family, Side
from housecall.signals.live.prometheus.settings import PrometheusSettings
from housecall.signals.live.source import Query

MOST_CANDIDATES = 300  # families whose labels are looked at
MOST_SIDES = 16  # of request families that are read, at up to four queries each
MOST_SMALL = 8  # gauges and counters of failures, at one query each
_OUTCOMES = (":p95", ":mean", ":error_ratio")


async def plan_conventions(
    api: Api, names: Collection[str], query: Query, settings: PrometheusSettings, remarks: Remarks
) -> tuple[Census, list[Plan]]:
    """The plans are in the order in which they are worth keeping."""
    families = requests.candidates(names)
    if unseen := families[MOST_CANDIDATES:]:
        remarks.losses.append(f"there are too many metrics to look at {first_few([each.name for each in unseen])}")
    families = families[:MOST_CANDIDATES]
    native = await native_histograms(api, [each.name for each in families if each.shape == "native"], query.window)
    families = [each for each in families if each.shape != "native" or each.name in native]
    counted = {family.counted for family in families}
    wanted = counted | {name for name in (*resources.FAMILIES, *LISTINGS) if name in names}
    labels = {*census_labels(query, settings), *requests.LABELS, *resources.LABELS}
    # Who asks for rows by version or namespace compares like with like, and needs to know what they mean.
    left = [] if query.by else others.uncovered(names, _covered(wanted, families))
    further = await recipes_by_type(api, others.candidates(left, names), names, query)
    wanted |= {recipe.family for recipe in further}
    census, statuses = await asyncio.gather(
        take_census(api, wanted, labels, query.window, query.namespace, remarks),
        take_census(api, counted, requests.STATUS_LABELS, query.window, query.namespace, remarks),
    )

    def plan() -> list[Plan]:
        planner = Planner(census, Directory(census, settings), query, settings)
        asked = _request_plans(planner, families, statuses, remarks)
        used = _resource_plans(planner, names)
        usual = sorted([*asked, *used], key=lambda plan: bool(plan.recipe.view.callee))
        measured = {name for plan in asked if plan.recipe.metric.endswith(_OUTCOMES) for name in plan.services}
        return [*usual, *others.other_plans(planner, further, measured, remarks)]

    plans = await asyncio.to_thread(plan)
    divisors = {name for plan in plans for name in metric_names(plan.promql(1, ()))}
    remarks.unread += [name for name in left if name not in wanted and name not in divisors]
    _miss_namespace(plans, query, remarks)
    return census, plans


def _covered(wanted: Collection[str], families: Sequence[Family]) -> set[str]:
    parts = ("", "_bucket", "_count", "_sum", "_max")
    return {*wanted, *(family.name + part for family in families for part in parts)}


def _miss_namespace(plans: Sequence[Plan], query: Query, remarks: Remarks) -> None:
    """Nodes are read for any namespace, so a misspelt one would look healthy."""
    if query.services or not (query.namespace and plans):
        return
    members = [(plan.reader.view, *member) for plan in plans for member in plan.members]
    served = [views.value(group.labels, view.namespace) for view, group, at in members if "node/" not in at.component]
    if not served:
        remarks.losses.append(f"only nodes were read, as no service has metrics in the namespace {query.namespace}")
    elif query.namespace not in served:
        remarks.notes.append(f"no series names the namespace {query.namespace}, so those that name none were read")


def _resource_plans(planner: Planner, names: Collection[str]) -> list[Plan]:
    plans = list(filter(None, map(planner.plan, resources.resource_recipes(planner.census, names))))
    covered = {plan.recipe.metric: plan.services for plan in plans}
    return [
        plan
        for plan in plans
        if not plan.services <= covered.get(resources.SAID_BETTER.get(plan.recipe.metric, ""), frozenset())
    ]


def _request_plans(planner: Planner, families: Sequence[Family], statuses: Census, remarks: Remarks) -> list[Plan]:
    found: dict[Side, Plan] = {}
    for family in families:
        for side in requests.sides(family, planner.census.groups.get(family.counted, ())):
            if plan := planner.plan(Recipe("", family.counted, side.view, str, side.only)):
                found[side] = plan
    chosen = _choose(found, planner.query, remarks)
    failures = {side: requests.failure_matchers(statuses.groups.get(side.family.counted, ())) for side in chosen}

    def counted_elsewhere(side: Side) -> bool:
        return side.family.shape != "counter" and any(
            other.family.shape == "counter"
            and (other.view, other.only) == (side.view, side.only)
            and other.family.name.partition("_")[0] == side.family.name.partition("_")[0]
            and found[other].services >= found[side].services
            and (failures[other] or not failures[side])
            for other in chosen
        )

    return [
        replace(found[side], recipe=recipe)
        for side in chosen
        for recipe in requests.request_recipes(side, failures[side], not counted_elsewhere(side))
    ]


def _choose(found: dict[Side, Plan], query: Query, remarks: Remarks) -> list[Side]:
    """Those about requests first, then those of the service in trouble, then those that most services have."""
    leads = {query.service, *query.leads}
    ranked = sorted(
        found,
        key=lambda side: (not side.family.plain, leads.isdisjoint(found[side].services), -len(found[side].services)),
    )
    small = [side for side in ranked if side.family.shape in ("gauge", "failures")]
    large = [side for side in ranked if side not in small]
    if left := [side.family.name for side in (*large[MOST_SIDES:], *small[MOST_SMALL:])]:
        remarks.losses.append(
            f"to bound the number of queries, {first_few(left)} went unread; a Skill can name any of them"
        )
    return [*large[:MOST_SIDES], *small[:MOST_SMALL]]
