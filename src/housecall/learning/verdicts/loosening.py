"""Let through what an engineer accepts, and no more. Missing evidence is never made up for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from housecall.core.gate import Comparison
from housecall.learning.verdicts.trials import Bench, Entry, NoEditError, Tuning, amount, figure

# Of the difference that was seen, tried in turn. A little room lets the next release of the same kind through.
ROOMS = (1.1, 1.5, 2.0)
WARM_UPS = (2, 3, 5, 10)  # minutes
FEWEST_REQUESTS = 30  # with none of so many failing, one in ten still could
FEWEST_SAMPLES = 6  # before a wide interval is put down to noise rather than to too short a look
MOST_MARGIN_GROWTH = 2.0
MOST_UNSEEN = 0.1  # the share of failures that a pass must rule out, however little traffic a service has
NARROW_MARGIN = 2.0  # a wide tolerance times the usual margin would rule out nothing
MOST_FAILING = 0.5  # of requests or samples
MOST_TIMES = 10.0  # the baseline's level
MOST_ENTRIES, MOST_PRUNED, ROUNDS, HALVINGS = 20, 6, 4, 7
_COUNTED = ("errors", "downtime", "restarts", "logs")  # their baseline is near zero, so a percentage of it says little


def loosen(bench: Bench, verdict: str) -> Tuning:
    _require_mild(bench.judged(Tuning()).comparisons)
    if verdict == "hold":
        return _to_hold(bench)
    last = Tuning()
    for last in _ways_to_pass(bench):
        if bench.judged(last).verdict == "pass":
            return _pruned(bench, last)
    why = bench.judged(last).reasons[0]
    raise NoEditError(f"No sound edit passes this release, since no tolerance can make up for this: {why}")


def _require_mild(found: Sequence[Comparison]) -> None:
    for each in (each for each in found if each.status in ("worse", "suspect")):
        huge = each.signal not in _COUNTED and each.canary > MOST_TIMES * max(each.baseline, each.allowed / 2) > 0
        if _mostly_fails(each, each.canary) or (huge and not each.part):
            raise NoEditError(f"No sound edit exists: a gate that tolerates this would stop nothing. {each.summary}")


def _mostly_fails(found: Comparison, level: float) -> bool:
    return found.signal in ("errors", "downtime") and found.unit == "share" and level >= MOST_FAILING


def _ways_to_pass(bench: Bench) -> Iterator[Tuning]:
    """The mildest first."""
    report = bench.judged(Tuning())
    if bench.says("warm warming warmup cold") or any("warm-up" in each.summary for each in report.comparisons):
        longer = (each for each in WARM_UPS if timedelta(minutes=each) > (bench.rules.warm_up or timedelta(0)))
        yield from (Tuning(settings=(("warm_up", f"{each}m"),)) for each in longer)
    start = Tuning()
    if report.requests is not None and report.requests < (bench.rules.min_requests or 0):
        if report.requests < FEWEST_REQUESTS:
            raise NoEditError(
                f"No sound edit exists: the new version served {report.requests:,} requests, and fewer than "
                f"{FEWEST_REQUESTS} show nothing. Send it more traffic, or wait."
            )
        start = Tuning(settings=(("min_requests", str(max(report.requests // 10 * 10 - 10, FEWEST_REQUESTS))),))
    yield _widened(bench, start, ROOMS[0], narrow=True)
    yield from (_widened(bench, start, room, narrow=False) for room in ROOMS)


def _widened(bench: Bench, tuning: Tuning, room: float, *, narrow: bool) -> Tuning:
    """The whole service first, since its tolerance also covers its routes and callers."""
    for _ in range(ROUNDS):
        open_ = [each for each in bench.judged(tuning).comparisons if not each.harmless]
        known = {each.key for each in tuning.entries}
        entries = [entry for each in sorted(open_, key=_gap) if (entry := _admitting(bench, each, room, narrow))]
        wholes = [each for each in entries if not each.part and each.key not in known]
        if (wider := tuning.plus(*(wholes or entries))) == tuning or len(wider.entries) > MOST_ENTRIES:
            break
        tuning = wider
    return tuning


def _admitting(bench: Bench, found: Comparison, room: float, narrow: bool) -> Entry | None:
    allowance = bench.allowance(found)
    tolerated, gap = allowance.tolerated(found.baseline), _gap(found)
    if found.status == "shared":  # both versions are in trouble, which says nothing about what is tolerable
        return None
    if _mostly_fails(found, found.baseline + gap * room):
        room = 1.0
    if gap * room > tolerated and (found.status != "unsure" or found.samples >= FEWEST_SAMPLES):
        narrowed = narrow and allowance.margin > NARROW_MARGIN and gap > NARROW_MARGIN * tolerated
        return Entry.of(
            found, **_wider(bench, found, gap * room), **{"margin": figure(NARROW_MARGIN)} if narrowed else {}
        )
    if found.status == "unsure" and found.at_worst is not None and found.samples >= FEWEST_SAMPLES and tolerated:
        margin = math.ceil(abs(found.at_worst - found.baseline) / tolerated * 2) / 2
        quiet = (found.signal, found.unit) == ("errors", "share") and found.at_worst <= MOST_UNSEEN
        if allowance.margin < margin and (quiet or margin <= MOST_MARGIN_GROWTH * allowance.margin):
            return Entry.of(found, margin=figure(margin))
    return None


def _wider(bench: Bench, found: Comparison, tolerated: float, digits: int = 2) -> dict[str, str]:
    allowance, level = bench.allowance(found), abs(found.baseline)
    if found.signal in _COUNTED or not level:
        size = max(tolerated - allowance.relative * level, allowance.absolute)
        return {"absolute": amount(size, found.unit, digits)}
    return {"relative": amount(max((tolerated - allowance.absolute) / level, allowance.relative), "share", digits)}


def _gap(found: Comparison) -> float:
    return max((found.canary - found.baseline) * (-1 if found.allowed < found.baseline else 1), 0.0)


def _pruned(bench: Bench, tuning: Tuning) -> Tuning:
    for entry in tuning.entries if 1 < len(tuning.entries) <= MOST_PRUNED else ():
        without = replace(tuning, entries=tuple(each for each in tuning.entries if each != entry))
        tuning = without if bench.judged(without).verdict == "pass" else tuning
    return tuning


def _to_hold(bench: Bench) -> Tuning:
    """A hold lies between the tolerance that fails and the one that passes."""
    worse = sorted((each for each in bench.judged(Tuning()).comparisons if each.status == "worse"), key=_gap)
    low, high = 0.0, ROOMS[0]
    for _ in range(HALVINGS + 3):
        share = (low + high) / 2
        tuning = Tuning().plus(*(Entry.of(each, **_wider(bench, each, _gap(each) * share, 3)) for each in worse))
        if (verdict := bench.judged(tuning).verdict) == "hold":
            return tuning
        low, high = (share, high) if verdict == "fail" else (low, share)
    raise NoEditError("No sound edit holds this release: its numbers are so steady that it either fails or passes.")
