"""Run the plans of one answer."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from housecall.core.errors import SourceError
from housecall.signals.live.prometheus.api import Api, Remarks, Series, TooLargeError
from housecall.signals.live.prometheus.expressions import selector
from housecall.signals.live.prometheus.plans import Plan
from housecall.signals.live.prometheus.rows import Line, lines_of
from housecall.signals.live.prometheus.timing import Timing, round_step

THINNING = 4  # how many times longer the step is when a query that was too large is tried once more
MOST_BUCKET_POINTS = 600_000  # about 20 MB; beyond it the server is left to work out each quantile


class Reading:
    def __init__(self, api: Api, plans: Sequence[Plan], timing: Timing, max_rows: int, remarks: Remarks) -> None:
        self._api, self._timing, self._max_rows, self._remarks = api, timing, max_rows, remarks
        self._quantiles = Counter((plan.recipe.buckets, plan.recipe.only) for plan in plans)
        self._asked: dict[tuple[str, int], asyncio.Task[list[Series]]] = {}

    async def lines(self, plan: Plan, step: int) -> list[Line]:
        try:
            return await self._lines(plan, step)
        except TooLargeError:
            longer = round_step(step * THINNING)
            lines = await self._lines(plan, longer)
            self._remarks.losses.append(f"some points are {longer} s apart, because the server refused more samples")
            return lines

    async def _lines(self, plan: Plan, step: int) -> list[Line]:
        plan = await self._with_buckets(plan, step) if plan.recipe.buckets else plan
        seconds = self._timing.range(plan.recipe.family, step)
        if parts := plan.recipe.parts:
            # A part that was cut would give false numbers, so none has a `limit`: their size was reckoned beforehand.
            read = [await self._series(plan.promql(seconds, write=write), step, False) for write in parts.writers]
            found = await asyncio.to_thread(parts.combine, *read)
        else:
            found = await self._series(plan.promql(seconds), step, True)
        return await asyncio.to_thread(lines_of, plan, found, seconds)

    async def _series(self, promql: str, step: int, limited: bool) -> list[Series]:
        """An expression that several plans need is asked once."""
        if (promql, step) not in self._asked:
            steps = self._timing.steps(step)
            limit = self._max_rows // steps.points + 1 if limited else None
            self._asked[promql, step] = asyncio.create_task(self._api.series(promql, steps, self._remarks, limit))
        return await self._asked[promql, step]

    async def _with_buckets(self, plan: Plan, step: int) -> Plan:
        """They are fetched only if two quantiles share them, and they are known to be few enough."""
        name, span = plan.recipe.buckets, {"start": math.floor(self._timing.start), "end": math.ceil(self._timing.end)}
        try:
            listed = await self._api.once(
                ("bounds", name, *span.values()),
                lambda: self._api.get("label/le/values", {"match[]": selector(name), **span}),
            )
        except SourceError:
            listed = None
        points = len(listed or ()) * plan.series * self._timing.steps(step).points
        if self._quantiles[name, plan.recipe.only] > 1 and 0 < points <= MOST_BUCKET_POINTS:
            return plan
        # VictoriaMetrics's own client library writes a range in place of a bound.
        bounds = (*plan.bounds, "vmrange") if listed == [] else plan.bounds
        return replace(plan, recipe=replace(plan.recipe, parts=None), bounds=bounds)
