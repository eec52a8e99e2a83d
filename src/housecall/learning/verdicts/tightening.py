"""Stop what an engineer would have stopped: by a narrower tolerance, a metric that was not judged, or a longer look."""

import math
from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from housecall.analysis.metrics.measures import OTHER, TRAFFIC, measure_of
from housecall.core.gate import Comparison
from housecall.learning.verdicts.traits import shown_harm
from housecall.learning.verdicts.trials import Bench, Entry, NoEditError, Tuning, amount, figure, metric_of

LEAST_SHARE = 0.1  # of today's tolerance. A gate that is tighter still would fail releases by chance
SHARES = (0.9, 0.7, 0.5)  # of the harm that was shown, tried in turn as the new tolerance
MOST_TRIED, MOST_UNJUDGED, HALVINGS = 3, 30, 6
MOST_MARGIN = 1000
STEP = timedelta(minutes=5)
LONGEST_LOOK = timedelta(hours=2)

Suspect = tuple[Comparison, Tuning]  # with what it takes to compare it at all


def tighten(bench: Bench, verdict: str) -> Tuning:
    ways = _ways_to_fail(bench) if verdict == "fail" else _ways_to_hold(bench)
    if found := next((each for each in ways if bench.judged(each).verdict == verdict), None):
        return found
    raise NoEditError(
        f"No sound edit gives this release a {verdict}: the data that was read does not show the new version to be "
        "worse in that way. If a metric would, read it in a Skill and judge it as `signal: custom`."
    )


def _ways_to_fail(bench: Bench) -> Iterator[Tuning]:
    for found, start in _suspects(bench):
        if start.entries:
            yield start
        harm = shown_harm(found)
        for strict in (False, True):
            yield from filter(None, (_narrower(bench, found, start, harm * share, strict) for share in SHARES))


def _ways_to_hold(bench: Bench) -> Iterator[Tuning]:
    """A hold asks for a longer look, unless the note points at something that differs."""
    for found, start in (each for each in _suspects(bench) if bench.speaks_of(each[0])):
        low, high = 0.0, abs(found.canary - found.baseline)
        for _ in range(HALVINGS):
            if not (tuning := _narrower(bench, found, start, middle := (low + high) / 2, strict=True, digits=3)):
                low = middle
                continue
            yield tuning
            low, high = (middle, high) if bench.judged(tuning).verdict == "fail" else (low, middle)
    report = bench.judged(Tuning())
    if report.requests and bench.says("requests traffic"):
        yield Tuning(settings=(("min_requests", figure(report.requests * 2, 1)),))
    if report.event.at and (now := bench.bundle.now or (report.window and report.window.end)):
        longer = (math.floor((now - report.event.at) / STEP) + 1) * STEP
        if longer <= LONGEST_LOOK:
            yield Tuning(settings=(("min_duration", f"{longer // timedelta(minutes=1)}m"),))


def _narrower(
    bench: Bench, found: Comparison, start: Tuning, tolerated: float, strict: bool, digits: int = 2
) -> Tuning | None:
    """The margin grows as the tolerance shrinks, so that good releases need no more data to pass than before."""
    allowance = bench.allowance(found)
    share = min(tolerated / before, 1.0) if (before := allowance.tolerated(found.baseline)) else 0.0
    if share < LEAST_SHARE:
        return None
    values = dict(start.entries[0].values) if start.entries else {}
    if allowance.relative and found.baseline:
        values["relative"] = amount(allowance.relative * share, "share", digits)
    if allowance.absolute:
        values["absolute"] = amount(allowance.absolute * share, found.unit, digits)
    if found.at_best is not None:
        values["margin"] = figure(min(allowance.margin / share, MOST_MARGIN))
    return start.plus(Entry.of(found, **values, **{"strict": "true"} if strict else {}))


def _suspects(bench: Bench) -> list[Suspect]:
    """What is shown to be worse. If the note names a signal or a metric, nothing else is blamed."""
    compared = bench.judged(Tuning()).comparisons
    found = [*((each, Tuning()) for each in compared), *_unjudged(bench, {metric_of(each) for each in compared})]
    named = [each for each in found if metric_of(each[0]).lower() in bench.note.lower()]
    spoken = named or [each for each in found if bench.speaks_of(each[0])]
    harmed = [each for each in spoken or found if _nearness(each[0]) >= LEAST_SHARE]
    harmed += [
        each for each in found if each[1].entries and each[0].status == "worse" and each not in harmed and not named
    ]
    return sorted(harmed, key=lambda each: (bool(each[0].part), -_nearness(each[0])))[:MOST_TRIED]


def _nearness(found: Comparison) -> float:
    return shown_harm(found) / room if (room := abs(found.allowed - found.baseline)) else 0.0


def _unjudged(bench: Bench, judged: set[str]) -> Iterator[Suspect]:
    """The service's other metrics, compared both ways. Not counts: they follow a version's share of traffic."""
    own = bench.bundle.signals.metrics.filter(pl.col("service") == bench.service)
    names = sorted(set(own["metric"].unique()) - judged)
    named = [name for name in names if name.lower() in bench.note.lower()]
    levels = [name for name in names if measure_of(name) is OTHER and not _is_count(name)]
    if not (chosen := [name for name in named if measure_of(name) is not TRAFFIC] or levels[:MOST_UNJUDGED]):
        return
    for worse in ("higher", "lower"):
        entries = {name: Entry("custom", name, "", (("worse", worse),)) for name in chosen}
        for found in bench.judged(Tuning(tuple(entries.values()), metrics=tuple(chosen))).comparisons:
            if (name := metric_of(found)) in entries and found.signal == "custom" and not found.part:
                yield found, Tuning((entries[name],), metrics=(name,))


def _is_count(metric: str) -> bool:
    return metric.partition(":")[0].endswith(
        ("_total", "_count", "_sum", "_bucket", "_created", "_info", "_time_seconds")
    )
