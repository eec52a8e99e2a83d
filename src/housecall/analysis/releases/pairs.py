"""Pool the tracks of each metric into one line for the new version and one for what it is compared with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from housecall.analysis.numbers import Array, groups, median, summed
from housecall.analysis.releases.sides import Sides
from housecall.analysis.releases.tracks import Track
from housecall.core.gate import Against, View

OVERLAP = 0.5  # of the canary's samples must have one of the baseline's beside them, or it is compared with before
MOST_PARTS = 100  # of one metric, busiest first; the rest still count in the whole

Parts = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Pair:
    view: View
    against: Against
    parts: Parts
    whole: bool  # all that the metric says of the service, or of one caller or callee
    mixed: bool  # the old version's requests may be among the new one's
    new: list[Track]  # blank outside the time judged
    old: list[Track]  # against before: blank after the start
    canary: Array
    baseline: Array
    requests: Array | None
    drawn: Array  # the canary with its warm-up

    @property
    def track(self) -> Track:
        return (self.new or self.old)[0]


def design(tracks: Sequence[Track], sides: Sides) -> Against:
    """A baseline that runs but serves nothing, as after a blue-green switch, is no baseline."""
    own = [track for track in tracks if track.series.service == sides.release.service and not track.outbound]
    serving = [track for track in own if track.about_requests and sides.side(track.series.labels) != "mixed"] or own
    seen = {side: np.zeros(len(sides.seconds), dtype=bool) for side in ("canary", "baseline", "mixed", "other")}
    for track in serving:
        seen[sides.side(track.series.labels)] |= np.isfinite(track.values) & sides.settled()
    beside = (seen["canary"] & seen["baseline"]).sum()
    return "baseline" if seen["baseline"].any() and beside >= OVERLAP * seen["canary"].sum() else "before"


def release_pairs(tracks: Sequence[Track], sides: Sides, against: Against) -> Iterator[Pair]:
    service = sides.release.service
    for family in _families([track for track in tracks if track.series.service == service]):
        by_side = {side: [track for track in family if sides.side(track.series.labels) == side] for side in _SIDES}
        view: View = "calls" if family[0].outbound else "own"
        canary, baseline, mixed = by_side.values()
        if against == "baseline" and (canary or baseline):
            yield from _pairs(view, "baseline", canary, baseline, sides, mixed=False)
        elif view == "own":  # with no baseline, slower calls are as likely the callee's doing
            yield from _pairs(view, "before", canary or mixed, family, sides, mixed=not canary)
    calling = [track for track in tracks if track.outbound and track.series.labels.get("callee") == service]
    for family in _families(calling):
        told = {
            side: [
                track
                for track in family
                if sides.side({"version": track.series.labels.get("callee_version", "")}) == side
            ]
            for side in ("canary", "baseline")
        }
        if against == "baseline" and all(told.values()):  # a mesh knows which version answered
            yield _pairs("callers", "baseline", told["canary"], told["baseline"], sides, mixed=False)[0]
            continue
        # A version of the caller that is itself new may bring failures of its own.
        known = {
            track.series.labels.get("version") for track in family if np.isfinite(track.values[sides.before]).any()
        }
        steady = [track for track in family if track.series.labels.get("version") in known]
        yield from (pair for pair in _pairs("callers", "before", steady, steady, sides, mixed=True) if pair.whole)


def control_pairs(untouched: list[Track], sides: Sides, *, split: bool) -> Iterator[Pair]:
    """Before against after, for what the release did not touch."""
    for family in _families(untouched):
        if split:
            yield from _pairs("own", "before", family, family, sides, mixed=True)
        else:
            line, requests = pool(family, len(sides.seconds))
            after, before = np.where(sides.settled(), line, np.nan), np.where(sides.before, line, np.nan)
            yield Pair("own", "before", (), True, True, family, [], after, before, requests, after)


_SIDES = ("canary", "baseline", "mixed")


def _families(tracks: list[Track]) -> Iterator[list[Track]]:
    keys = [
        (
            track.series.service,
            track.signal,
            track.series.name,
            track.unit,
            track.series.labels.get("quantile"),
            track.outbound and track.series.labels.get("callee", "?"),
        )
        for track in tracks
    ]
    return ([tracks[row] for row in rows] for rows in groups(keys))


def _pairs(view: View, against: Against, new: list[Track], old: list[Track], sides: Sides, mixed: bool) -> list[Pair]:
    if not old and not new:
        return []
    if against == "before":
        old = [_within(track, sides.before) for track in old]
    shared = set.intersection(*(set(track.parts) for track in (*new, *old)))
    edge = tuple(item for item in shared if item[0] == "callee" and view == "calls")
    if view == "callers":
        edge = (("caller", (new or old)[0].series.service),)
    by_part: dict[Parts, tuple[list[Track], list[Track]]] = {}
    for place, tracks in enumerate((new, old)):
        for track in tracks:
            by_part.setdefault(tuple(item for item in track.parts if item not in shared), ([], []))[place].append(track)
    width = len(sides.seconds)
    usual = pool(old, width)[0]
    parts = [_part(view, against, key, *tracks, usual, sides, mixed) for key, tracks in by_part.items()]
    # Where a source gave the service both whole and by route, the whole is as it measured it.
    routes = [part for part in parts if any(name == "route" for name, _ in part.parts)]
    routeless = [part for part in parts if not any(name == "route" for name, _ in part.parts)]
    whole = replace(_combine(routeless or routes), parts=edge, whole=True)
    named = [replace(part, parts=(*edge, *part.parts)) for part in parts if part.parts and part.new]
    named.sort(key=lambda part: -np.nansum(np.isfinite(part.canary) if part.requests is None else part.requests))
    return [whole, *(named[:MOST_PARTS] if len(parts) > 1 else [])]


def _part(
    view: View,
    against: Against,
    parts: Parts,
    new: list[Track],
    old: list[Track],
    usual: Array,
    sides: Sides,
    mixed: bool,
) -> Pair:
    width = len(usual)
    drawn = pool([_within(track, ~sides.before) for track in new], width)[0]
    new = [_within(track, sides.settled(None if view == "callers" else track.series.labels)) for track in new]
    canary, requests = pool(new, width)
    baseline = pool(old, width)[0]
    if against == "baseline":
        # Every failure counts, also on a route that only the new version has. A time has no such stand-in.
        failures = (new or old)[0].signal == "errors"
        if (gaps := np.isnan(baseline) & np.isfinite(canary)).any():
            filler = np.where(np.isfinite(usual) & failures, usual, median(baseline[~sides.before]))
            baseline = np.where(gaps, filler, baseline)
    return Pair(view, against, parts, False, mixed, new, old, canary, baseline, requests, drawn)


def _combine(parts: list[Pair]) -> Pair:
    """Both sides are weighted by the canary's mix of requests, so a different mix is no difference."""
    first, width = parts[0], len(parts[0].canary)
    if len(parts) == 1:
        return first
    new, old = [track for part in parts for track in part.new], [track for part in parts for track in part.old]
    if first.against == "before":
        canary, requests = pool(new, width)
        baseline = pool(old, width)[0]
    else:
        counted = all(part.requests is not None for part in parts if part.new)
        canaries, baselines = np.array([part.canary for part in parts]), np.array([part.baseline for part in parts])
        weights = np.array([part.requests if counted and part.new else np.ones_like(part.canary) for part in parts])
        weights = np.where(np.isfinite(canaries + baselines), weights, np.nan)
        canary, requests = _average(canaries, weights), summed(list(weights)) if counted else None
        baseline = np.where(np.isfinite(canary), _average(baselines, weights), pool(old, width)[0])
    # The warm-up is drawn with the same mix, or a rare route that fails would show as a spike that never was.
    mix = np.array([[1.0 if part.requests is None else np.nansum(part.requests)] for part in parts])
    warming = _average(np.array([part.drawn for part in parts]), mix if mix.any() else mix + 1)
    drawn = np.where(np.isfinite(canary), canary, warming)
    return replace(first, new=new, old=old, canary=canary, baseline=baseline, requests=requests, drawn=drawn)


def _within(track: Track, kept: Array) -> Track:
    return Track(
        track.series, track.signal, track.unit, np.where(kept, track.values, np.nan), track.requests, track.note
    )


def pool(tracks: list[Track], width: int) -> tuple[Array, Array | None]:
    """The mean over instances, by their requests where those are known, and the requests."""
    if not tracks:
        return np.full(width, np.nan), None
    if len(tracks) == 1 and tracks[0].requests is None:
        return tracks[0].values, None
    values = np.array([track.values for track in tracks])
    counts = [track.requests for track in tracks if track.requests is not None]
    if len(counts) == len(tracks):
        weights = np.where(np.isfinite(values), counts, np.nan)
        if np.isfinite(weights).sum() >= OVERLAP * np.isfinite(values).sum():  # else they are sampled at other times
            return _average(values, weights), summed(list(weights))
    return _average(values, np.array(1.0)), None


def _average(values: Array, weights: Array) -> Array:
    weights = np.where(np.isfinite(values * weights), weights, 0)
    sums = weights.sum(axis=0)
    return np.asarray(np.where(weights > 0, values * weights, 0).sum(axis=0) / np.where(sums > 0, sums, np.nan))
