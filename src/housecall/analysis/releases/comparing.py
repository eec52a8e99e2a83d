"""Weigh every pair, with the risk of a false fail divided among them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from housecall.analysis.releases.blame import Control
from housecall.analysis.releases.pairs import Pair, control_pairs
from housecall.analysis.releases.sides import Sides
from housecall.analysis.releases.tracks import Track, instance_of
from housecall.analysis.releases.traffic import Traffic
from housecall.analysis.releases.weighing import Risks, Weighed, weigh
from housecall.core.tolerances import Allowance, GateRules

# The chance that a release which is just at every tolerance ever fails, however often it is judged.
FALSE_FAIL = 0.02
# Errors and latency are what users feel, so they get most of it. The shares add up to 1.
SHARES = {"errors": 0.3, "latency": 0.25, "cpu": 0.05, "memory": 0.1, "saturation": 0.05, "downtime": 0.05}
SHARES |= {"restarts": 0.1, "logs": 0.05, "custom": 0.05}
SUSPICION = 0.05  # the same for a hold at one look, which costs only time
CONTROL_RISKS = Risks(fail=0.01, suspect=0.01)
NEEDED = ("errors", "latency", "cpu", "memory", "custom")  # must be cleared, where the service has them


@dataclass(frozen=True)
class Judged:
    pair: Pair
    weighed: Weighed | None  # None where a side has no sample
    required: bool


def judgeable(tracks: Sequence[Track], rules: GateRules) -> list[Track]:
    """Without what a Skill ignores, which must not count in the whole either."""
    keys = [
        (track.signal, track.series.metric, track.unit, tuple(value for _, value in track.parts)) for track in tracks
    ]
    wanted = {key: rules.allowance(*key) for key in set(keys)}
    return [track for track, key in zip(tracks, keys, strict=True) if wanted[key]]


def judge(pairs: Sequence[Pair], traffic: Traffic, sides: Sides, rules: GateRules) -> list[Judged]:
    wanted = [(pair, allowance) for pair in pairs if (allowance := _allowance(pair, rules))]
    # Within a signal, the whole service gets half of the risk however many routes and edges there are.
    kinds = Counter((pair.track.signal, _is_main(pair)) for pair, _ in wanted)
    load = _load(traffic, sides, concurrent=any(pair.against == "baseline" for pair in pairs))
    judged = []
    for pair, allowance in wanted:
        signal, main = pair.track.signal, _is_main(pair)
        share = 1 / kinds[signal, main] / (2 if kinds[signal, not main] else 1)
        risks = Risks(FALSE_FAIL * SHARES[signal] * share, SUSPICION if main else SUSPICION * share)
        weighed = weigh(pair, allowance, risks, load if signal in ("cpu", "saturation") else 1.0)
        if weighed and pair.view == "callers":
            weighed = _for_callers(pair, weighed)
        needed = signal in (*NEEDED, *(rules.require or ()))
        judged.append(Judged(pair, weighed, main and needed))
    return judged


def baseline_controls(
    tracks: Sequence[Track], judged: Sequence[Judged], sides: Sides, rules: GateRules
) -> list[Control]:
    """The old version as a whole and, if any caller sees failures, for each caller."""
    doubted = (each.pair for each in judged if each.weighed and each.weighed.status != "ok")
    callers = any(pair.view == "callers" and pair.track.signal == "errors" for pair in doubted)
    old = [
        track
        for track in tracks
        if track.series.service == sides.release.service
        and track.about_requests
        and not track.outbound
        and sides.side(track.series.labels) == "baseline"
    ]
    by_caller = [track for track in old if track.signal == "errors" and callers and "caller" in track.series.labels]
    pairs = [
        *control_pairs(old, sides, split=False),
        *(p for p in control_pairs(by_caller, sides, split=True) if p.parts),
    ]
    name = sides.release.baseline or "the baseline"
    return [Control(pair, weighed, name, is_baseline=True) for pair, weighed in _weighed(pairs, rules)]


def dependency_controls(tracks: Sequence[Track], sides: Sides, rules: GateRules, callees: set[str]) -> list[Control]:
    def called(track: Track) -> str | None:
        if track.outbound:  # for a database, there is often nothing but the calls to it
            return track.series.labels.get("callee") if track.series.service == sides.release.service else None
        return track.series.service

    pairs = control_pairs(
        [each for each in tracks if each.about_requests and called(each) in callees], sides, split=False
    )
    return [
        Control(pair, weighed, called(pair.track) or "", is_baseline=False) for pair, weighed in _weighed(pairs, rules)
    ]


def _weighed(pairs: Iterable[Pair], rules: GateRules) -> Iterator[tuple[Pair, Weighed]]:
    for pair in pairs:
        if (allowance := _allowance(pair, rules)) and (weighed := weigh(pair, allowance, CONTROL_RISKS)):
            yield pair, weighed


def _is_main(pair: Pair) -> bool:
    return pair.whole and pair.view == "own"


def _allowance(pair: Pair, rules: GateRules) -> Allowance | None:
    track = pair.track
    return rules.allowance(track.signal, track.series.metric, track.unit, [value for _, value in pair.parts])


def _for_callers(pair: Pair, weighed: Weighed) -> Weighed:
    """Failures that come in bursts, as from a crash loop, are never significant, and must not pass for that."""
    bursts = np.count_nonzero(pair.canary[weighed.columns] > weighed.limit)
    if pair.track.signal == "errors" and weighed.status == "unsure" and weighed.canary > weighed.limit and bursts > 1:
        return replace(weighed, status="suspect")
    return weighed


def _load(traffic: Traffic, sides: Sides, concurrent: bool) -> float:
    """How many times an old instance's requests a new one gets, if more. That much more work is no regression."""
    new: dict[str, float] = {}
    old: dict[str, float] = {}
    for count in traffic.served(sides.release.service):
        labels, side = count.series.labels, sides.side(count.series.labels)
        shares = [(new, sides.settled(labels))] * (side == "canary" or (side == "mixed" and not concurrent))
        shares += [(old, sides.settled() if concurrent else sides.before)] * (side == "baseline" or not concurrent)
        for rates, inside in shares:
            if len(seen := count.requests[inside & np.isfinite(count.requests)]):
                rates[instance_of(labels)] = rates.get(instance_of(labels), 0.0) + float(seen.mean())
    if not new or not sum(old.values()):
        return 1.0
    return max(sum(new.values()) / len(new) / (sum(old.values()) / len(old)), 1.0)
