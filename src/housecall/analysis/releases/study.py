"""From a release's telemetry to its comparisons, and to what is still missing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from housecall.analysis.metrics.grid import lay_out, usable
from housecall.analysis.releases import lacking, stating
from housecall.analysis.releases.blame import Control, excused
from housecall.analysis.releases.comparing import (
    FALSE_FAIL,
    SHARES,
    Judged,
    baseline_controls,
    dependency_controls,
    judge,
    judgeable,
)
from housecall.analysis.releases.lacking import Lack
from housecall.analysis.releases.messages import compare_logs
from housecall.analysis.releases.pairs import Pair, design, release_pairs
from housecall.analysis.releases.restarts import compare_restarts
from housecall.analysis.releases.scope import callees_of, known_services, released_meanwhile, relevant
from housecall.analysis.releases.sides import Sides, complete, versions_in
from housecall.analysis.releases.tracks import NO_FAILURES, PER_SECOND, read_tracks
from housecall.analysis.releases.traffic import Traffic
from housecall.core.events import Release
from housecall.core.gate import Against, Comparison, Signal, Status
from housecall.core.records import Window
from housecall.core.tables import Signals
from housecall.core.times import duration
from housecall.core.tolerances import GateRules

MOST_DRAWN = 8
_WORST_FIRST: tuple[Status, ...] = ("worse", "suspect", "unsure", "shared", "ok")
_FELT_FIRST: tuple[Signal, ...] = ("errors", "downtime", "restarts", "latency", "logs", "memory", "cpu")

Drawable = tuple[Comparison, Pair | None]


@dataclass(frozen=True)
class ReleaseStudy:
    release: Release  # with what the data showed filled in
    lacks: list[Lack]
    comparisons: list[Comparison] = field(default_factory=list)  # worst first
    against: Against | None = None
    window: Window | None = None
    requests: float | None = None
    step: timedelta = timedelta(0)  # between samples
    watched: timedelta = timedelta(0)  # since the warm-up
    shared: list[str] = field(default_factory=list)  # trouble that the old version has too
    assumed: list[str] = field(default_factory=list)  # where the data can be read in two ways


def study_release(signals: Signals, asked: Release, rules: GateRules, now: datetime | None) -> ReleaseStudy:
    metrics, _ = usable(signals.metrics)
    own = metrics.filter(pl.col("service") == asked.service)
    if own.is_empty():
        return ReleaseStudy(asked, [Lack(known_services(metrics, asked.service), "Check the service's name.")])
    versions = versions_in(own)
    release = complete(asked, versions)
    lacks = list(lacking.unknown_versions(release, versions))
    # With a version that nobody named in the data, the name is the likely mistake, and any comparison would mislead.
    if release.started_at is None or (lacks and versions.keys() - {release.canary, release.baseline}):
        return ReleaseStudy(release, lacks)

    callees = callees_of(signals, release.service)
    grid = lay_out(relevant(metrics, release.service, callees, release.started_at), anchored=False)
    sides = Sides.of(release, release.started_at, grid, rules.warm_up or timedelta(0))
    tracks, traffic = read_tracks(grid, rules)
    tracks = judgeable(tracks, rules)
    against = design(tracks, sides)
    judged = judge(list(release_pairs(tracks, sides, against)), traffic, sides, rules)
    untouched = baseline_controls(tracks, judged, sides, rules)
    if against == "before" or not untouched:  # beside a baseline, a dependency that both call explains nothing
        untouched += dependency_controls(tracks, sides, rules, callees)
    found = _comparisons(signals, judged, untouched, sides, against, rules)
    now = now or grid.time(-1)
    window, requests = _window(judged, sides), _requests(traffic, sides, against)
    watched = now - sides.start - timedelta(seconds=sides.arrival) - sides.warm_up
    study = ReleaseStudy(release, lacks, found, against, window, requests, grid.step, watched)
    shared = [f"{each.change} on {each.name}" for each in untouched if each.is_baseline and each.troubled]
    refusing = lacking.refusing(traffic.served(release.service), sides, against)
    lacks = lacks or [*_lacks(study, judged, sides, rules, now), *refusing]
    return replace(study, lacks=lacks, shared=shared, assumed=list(dict.fromkeys(_assumptions(judged))))


def _assumptions(judged: list[Judged]) -> Iterator[str]:
    for pair in (each.pair for each in judged if each.required):
        new, old = ({track.note for track in tracks} for tracks in (pair.new, pair.old))
        if new == {NO_FAILURES} and old - new:
            yield "Only the old version has a series of failures, so the new one is taken to have had none."
        if PER_SECOND in new:
            metric = pair.track.series.metric
            yield f"{metric} goes above 1, so it is read as failures a second. If it is a percentage, name it so."


def _comparisons(
    signals: Signals, judged: list[Judged], untouched: list[Control], sides: Sides, against: Against, rules: GateRules
) -> list[Comparison]:
    stated: list[Drawable] = [
        (stating.state(each.pair, each.weighed, sides, required=each.required), each.pair)
        for each in judged
        if each.weighed
    ]
    stated += [(each, None) for each in compare_restarts(sides, against, rules, FALSE_FAIL * SHARES["restarts"])]
    stated += [(each, None) for each in compare_logs(signals.logs, sides, against, rules, FALSE_FAIL * SHARES["logs"])]
    errors = [each for each, _ in stated if each.required and each.signal == "errors"]
    clean, released = bool(errors) and all(each.status == "ok" for each in errors), released_meanwhile(signals, sides)
    stated = [
        (excused(each, untouched, released, clean) if each.against == "before" else each, pair) for each, pair in stated
    ]
    stated.sort(key=lambda item: _rank(item[0]))
    drawn = [place for place, (each, pair) in enumerate(stated) if pair and (each.required or not each.harmless)]
    return [
        stating.with_points(each, pair, sides) if pair and place in drawn[:MOST_DRAWN] else each
        for place, (each, pair) in enumerate(stated)
    ]


def _rank(found: Comparison) -> tuple[object, ...]:
    status = found.status if found.required or found.status != "unsure" else "ok"
    felt = _FELT_FIRST.index(found.signal) if found.signal in _FELT_FIRST else len(_FELT_FIRST)
    return (
        _WORST_FIRST.index(status),
        status == "ok" and not found.required,
        found.view != "own",
        bool(found.part),
        felt,
    )


def _window(judged: list[Judged], sides: Sides) -> Window | None:
    columns = [each.weighed.columns for each in judged if each.weighed]
    return stating.window(sides.grid, np.sort(np.concatenate(columns))) if columns else None


def _requests(traffic: Traffic, sides: Sides, against: Against) -> float | None:
    counts = traffic.served(sides.release.service)
    new = [count for count in counts if sides.side(count.series.labels) == "canary"]
    if not new and against == "before":
        new = [count for count in counts if sides.side(count.series.labels) == "mixed"]
    return float(sum(np.nansum(count.requests[sides.settled(count.series.labels)]) for count in new)) if new else None


def _lacks(study: ReleaseStudy, judged: list[Judged], sides: Sides, rules: GateRules, now: datetime) -> list[Lack]:
    who, watched = sides.release.canary or sides.release.service, study.watched.total_seconds()
    elapsed = max(watched + sides.warm_up.total_seconds(), 0.0)
    little = list(lacking.too_little(max(watched, 0.0), elapsed, study.requests, who, rules))
    if study.watched < 2 * study.step and not any(each.required and each.weighed for each in judged):
        left = (2 * study.step - study.watched).total_seconds()
        return [
            Lack(f"{who} has no samples yet from after its warm-up of {duration(sides.warm_up)}.", seconds=left),
            *little,
        ]
    unseen = lacking.unseen(judged, study.comparisons, sides, rules, concurrent=study.against == "baseline")
    return [*unseen, *lacking.stale(judged, sides, now), *lacking.drowned(study.comparisons), *little]
