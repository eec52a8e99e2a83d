"""The source: discover, plan, read."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Collection, Sequence
from datetime import UTC, datetime, timedelta

from housecall.core.errors import SourceError
from housecall.core.phrases import counted, first_few
from housecall.core.records import Window
from housecall.signals.answer import Answer
from housecall.signals.live.http_source import HttpSource
from housecall.signals.live.prometheus.absence import holds_nothing, why_empty
from housecall.signals.live.prometheus.alerting import alert_lines
from housecall.signals.live.prometheus.api import Api, Remarks, Steps
from housecall.signals.live.prometheus.budget import fit
from housecall.signals.live.prometheus.conventions import plan_conventions
from housecall.signals.live.prometheus.links import linker
from housecall.signals.live.prometheus.named import plan_named
from housecall.signals.live.prometheus.plans import Plan
from housecall.signals.live.prometheus.reading import Reading
from housecall.signals.live.prometheus.rows import Line, citations_of, table_of, within
from housecall.signals.live.prometheus.settings import PrometheusSettings
from housecall.signals.live.prometheus.timing import Timing, find_timing
from housecall.signals.live.prometheus.wording import moment
from housecall.signals.live.prometheus.written import read_written
from housecall.signals.live.source import Query

CHECKED = timedelta(hours=1)
LATE = 300  # seconds without a sample, at either end of a window, that are worth a word
_USUAL = "the metrics that Housecall knows by convention (docs/metrics.md lists them; a Skill can name others)"


class Prometheus(HttpSource):
    Settings = PrometheusSettings
    capabilities = ("metrics.series", "metrics.query")
    settings: PrometheusSettings

    def __init__(self, settings: PrometheusSettings) -> None:
        super().__init__(settings)
        self._api = Api(self.http)

    async def fetch(self, query: Query) -> Answer:
        remarks = Remarks()
        names = await self._api.names(query.window, remarks)
        if query.capability == "metrics.query":
            lines, steps = await read_written(self._api, names, query, self.settings, remarks)
            return await self._answer(lines, steps, query, query.promql, remarks)
        plans, timing = await self._discover(names, query, remarks)
        plans, step = await asyncio.to_thread(fit, plans, timing, self.settings.max_rows, remarks)
        steps = timing.steps(step)
        reading = Reading(self._api, plans, timing, self.settings.max_rows, remarks)
        reads = {plan.recipe.metric: reading.lines(plan, step) for plan in plans}
        if query.alert and names and not query.metrics:
            reads = {"the alert's expression": alert_lines(self._api, query, steps, remarks), **reads}
        lines = await _all_that_answer(list(reads), list(reads.values()), remarks)
        asked = f"{counted(len(reads), 'expression')} at a step of {step} s: {first_few(reads)}" if reads else ""
        return await self._answer(lines, steps, query, asked, remarks)

    async def check(self) -> str:
        now, remarks = datetime.now(UTC), Remarks()
        window = Window(start=now - CHECKED, end=now)
        query = Query(capability="metrics.series", window=window, onset=now, now=now)
        names = await self._api.names(window, remarks)
        if not names and await self._api.names(None, remarks):
            raise SourceError(f"{self.settings.url} holds no samples of the last hour. Check that it still scrapes.")
        if not names:
            raise SourceError(holds_nothing(self._api))
        plans, timing = await self._discover(names, query, Remarks())
        if not plans:
            raise SourceError(await why_empty(self._api, query, _USUAL))
        places = {place for plan in plans for _, place in plan.members}
        components = {place.component for place in places}
        nodes = {name for name in components if name.startswith("node/")}
        labels = Counter(place.label for place in sorted(places, key=str) if place.component not in nodes)
        if (chosen := self.settings.service_label) and chosen not in labels:
            raise SourceError(
                f"No service is named by a label `{chosen}`. Correct `service_label`, or leave it out: "
                f"they are named by {first_few(labels) or 'nothing'}."
            )
        server = await self._api.server()
        named = f" (by {first_few(label for label, _ in labels.most_common())})" if labels else ""
        return (
            f"{server.product} {server.version}".strip()
            + f": {counted(len(names), 'metric')}, {counted(len(components - nodes), 'service')}{named} "
            f"and {counted(len(nodes), 'node')}; "
            f"scraped every {timing.interval:.0f} s, last {now.timestamp() - timing.end:.0f} s ago"
            + (f"; {remarks}" if remarks.losses else "")
        )

    async def close(self) -> None:
        await self._api.close()
        await super().close()

    async def _discover(self, names: Collection[str], query: Query, remarks: Remarks) -> tuple[list[Plan], Timing]:
        planning = plan_named if query.metrics else plan_conventions
        census, plans = await planning(self._api, names, query, self.settings, remarks)
        families = sorted({plan.recipe.family for plan in plans})
        timing = await find_timing(self._api, census, families, query.window, remarks)
        if timing.start - query.window.start.timestamp() > LATE:
            remarks.notes.append(f"its samples begin at {moment(timing.start)} UTC")
        if query.window.end.timestamp() - timing.end > max(LATE, 2 * timing.interval):
            remarks.notes.append(f"its samples end at {moment(timing.end)} UTC")
        return plans, timing

    async def _answer(self, lines: list[Line], steps: Steps, query: Query, asked: str, remarks: Remarks) -> Answer:
        if not lines:
            what = "the expression" if query.promql else first_few(query.metrics) or _USUAL
            remarks.notes.insert(0, await why_empty(self._api, query, what))
            return Answer("partial" if remarks.losses else "empty", detail=str(remarks), query=asked)
        lines = within(lines, self.settings.max_rows, {query.service, *query.leads}, remarks)
        link = linker(self.settings, await self._api.server(), steps)
        table, citations = await asyncio.to_thread(lambda: (table_of(lines), citations_of(lines, link)))
        return Answer("partial" if remarks.losses else "data", table, str(remarks), asked, citations)


async def _all_that_answer(
    names: Sequence[str], reads: Sequence[Awaitable[list[Line]]], remarks: Remarks
) -> list[Line]:
    """Raises SourceError if queries failed and the others gave nothing."""
    lines: list[Line] = []
    failures: dict[str, list[str]] = {}
    for name, result in zip(names, await asyncio.gather(*reads, return_exceptions=True), strict=True):
        if isinstance(result, SourceError):
            failures.setdefault(str(result), []).append(name)
        elif isinstance(result, BaseException):
            raise result
        else:
            lines += result
    if failures and not lines:
        raise SourceError(next(iter(failures)))
    remarks.losses += [f"{first_few(failed)} could not be read: {why}" for why, failed in failures.items()]
    return lines
