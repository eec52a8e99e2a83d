"""Where the data begins and ends, how often it was scraped, and so which step and rate window suit it."""

import asyncio
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from statistics import median_low

from housecall.core.errors import SourceError
from housecall.core.promql import any_of
from housecall.core.records import Window
from housecall.signals.live.prometheus.api import Api, Remarks, Steps
from housecall.signals.live.prometheus.census import FAMILY, LOOKBACK, Census, tagged
from housecall.signals.live.prometheus.expressions import selector

USUAL_POINTS = 180  # 30 s apart in an ordinary diagnosis; the server's work grows with their number
FEWEST_POINTS = 60  # to which a series is thinned, at worst, before anything is summed away
MOST_POINTS = 10_000  # servers refuse more than 11,000
LONGEST_USUAL_STEP = 300
LONGEST_STEP = 1800  # at which a day still has its shape
ASSUMED_INTERVAL = 60.0  # Prometheus's default
SCRAPES_IN_A_RATE = 3  # a rate needs two, and one may be late
EDGE_LOOKS = 24
_ROUND_STEPS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600)
_JITTER = 0.9  # scrapes that are 15.002 s apart are 15 s apart


@dataclass(frozen=True)
class Timing:
    start: float  # the window, less the ends in which there are no samples
    end: float
    begins_late: bool = False
    intervals: Mapping[str, float] = field(default_factory=dict)  # seconds between scrapes, by metric
    interval: float = ASSUMED_INTERVAL  # the typical one

    @property
    def usual_step(self) -> int:
        span = self.end - self.start
        wanted = max(min(span / USUAL_POINTS, LONGEST_USUAL_STEP), self.interval)
        return round_step(max(wanted * _JITTER, span / MOST_POINTS))

    def step_for(self, series: int, rows: int) -> int:
        """The finest step at which so many series make no more than so many rows, if any useful one does."""
        step, longest = self.usual_step, min((self.end - self.start) / (FEWEST_POINTS * _JITTER), LONGEST_STEP)
        while series * self.steps(step).points > rows and round_step(step + 1) <= longest:
            step = round_step(step + 1)
        return step

    def steps(self, step: int) -> Steps:
        """On multiples of the step, so that two queries agree and a query frontend has nothing to move."""
        # A rate whose window reaches back before the first sample is too low.
        settling = min(self.range("", step), (self.end - self.start) / 3) if self.begins_late else 0
        start, end = math.ceil((self.start + settling) / step) * step, math.floor(self.end / step) * step
        return Steps(start, end, step) if start <= end else Steps(self.end, self.end, step)

    def range(self, name: str, step: int) -> int:
        """Seconds that a function looks back over: enough for a rate, and for no scrape to fall between two steps."""
        interval = self.intervals.get(name, self.interval)
        return max(round(max(SCRAPES_IN_A_RATE * interval, step + interval)), 1)


def round_step(seconds: float) -> int:
    return next((step for step in _ROUND_STEPS if step >= seconds), math.ceil(seconds / 3600) * 3600)


async def find_timing(api: Api, census: Census, names: Collection[str], window: Window, remarks: Remarks) -> Timing:
    """`names` are in the census."""
    start, end = window.start.timestamp(), window.end.timestamp()
    if not names:
        return Timing(start, end)
    try:
        first, last = await asyncio.gather(_first(api, census, names, start), _last(api, census, names, end))
        first, last = (max(first, start), min(last, end)) if start <= last >= first else (start, end)
        return Timing(first, last, first > start, *await _intervals(api, names, first, last))
    except SourceError as error:
        remarks.losses.append(f"scrapes were taken to be {ASSUMED_INTERVAL:g} s apart: {error}")
        return Timing(start, end)


async def _first(api: Api, census: Census, names: Collection[str], start: float) -> float:
    look = min(census.seen[name][0] for name in names)
    earliest = [name for name in names if census.seen[name][0] == look]
    between = (max(look - census.looks.step, start), look)
    return start if look - start < 1 else await _edge(api, census, earliest, between, min) or between[0]


async def _last(api: Api, census: Census, names: Collection[str], end: float) -> float:
    look, step = max(census.seen[name][1] for name in names), census.looks.step
    latest = [name for name in names if census.seen[name][1] == look]
    between = (look - step, min(look + step, end))
    present = end if end - look < 1 else await _edge(api, census, latest, between, max) or between[1]
    return await _newest(api, latest, present) or present


async def _edge(
    api: Api, census: Census, names: Collection[str], between: tuple[float, float], pick: Callable[[list[float]], float]
) -> float | None:
    """A moment just after the first or the last sample. Each round cuts the stretch that holds it into parts."""
    life = max(census.seen[name][1] - census.seen[name][0] for name in names)
    (start, end), found = between, None
    names = ["up"] if "up" in names else names  # every scrape leaves one, and they are few
    while end - start > max(life / USUAL_POINTS, 1):
        part = math.ceil((end - start) / EDGE_LOOKS)
        promql = f"count(last_over_time({{__name__=~{any_of(names)}}}[{min(part, LOOKBACK)}s]))"
        steps = Steps(end - math.ceil((end - start) / part - 1) * part, end, part)
        if not (times := [float(time) for each in await api.series(promql, steps, Remarks()) for time in each.times]):
            break
        end = found = pick(times)
        if part > LOOKBACK and pick is max:  # only the end of each part was looked at
            start, end = found - LOOKBACK, found + part - LOOKBACK
        else:
            start = found - part
    return found


async def _newest(api: Api, names: Collection[str], at: float) -> float | None:
    """The time of the latest sample. Asked at one step only, because `timestamp` is slow over many."""
    promql = tagged({name: f"max(timestamp({selector(name)}))" for name in names})
    return max(
        (float(each.values[0]) for each in await api.series(promql, Steps(at, at, LOOKBACK), Remarks())), default=None
    )


async def _intervals(api: Api, names: Collection[str], start: float, end: float) -> tuple[dict[str, float], float]:
    """Each metric's, and the typical one. A metric's slowest job decides, or that job would have no rate at all."""
    half = max(math.floor((end - start) / 2), 1)
    span = min(half, 2 * LOOKBACK)

    async def measure(expressions: Mapping[str, str]) -> dict[str, float]:
        found = await api.series(tagged(expressions), Steps(end - half, end, half), Remarks()) if expressions else []
        return {each.labels[FAMILY]: float(each.values.min()) for each in found}

    def gap(name: str) -> str:
        """The last rise over the last rate is the gap between two samples, however young the series is."""
        recent = f"{selector(name)}[{2 * LOOKBACK}s]"
        return f"max(quantile by (job) (0.5, idelta({recent}) / irate({recent}) > 0))"

    def count(name: str) -> str:
        return f"{span} / min(max by (job) (count_over_time({selector(name)}[{span}s])))"

    gaps = await measure({name: gap(name) for name in names})
    counts = await measure({name: count(name) for name in names if name not in gaps})  # those that never rose
    surest = gaps or counts
    return counts | gaps, median_low(surest.values()) if surest else ASSUMED_INTERVAL
