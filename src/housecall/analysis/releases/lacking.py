"""What must be there before any release can pass. Each function yields what is missing, in a sentence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from housecall.analysis.numbers import Array
from housecall.analysis.releases.comparing import Judged
from housecall.analysis.releases.sides import Sides
from housecall.analysis.releases.stating import names, subject
from housecall.analysis.releases.traffic import Count
from housecall.analysis.releases.units import written
from housecall.core.events import Release
from housecall.core.gate import Against, Comparison
from housecall.core.phrases import first_few
from housecall.core.times import duration
from housecall.core.tolerances import GateRules

# Data is stale after this long, or this many steps if that is longer. A quiet service skips a sample or two.
STALE, STALE_STEPS = timedelta(minutes=2), 3.5
MOST_VERSIONS = 8
MOSTLY = 0.5  # from this share of failures on, the built-in tolerance rules out no harm at all
MORE_REFUSED = 0.1  # of requests. Crawlers and expired sessions move the share by less
_FRESH = {"errors": "errors", "latency": "latency", "custom": "custom metrics"}


@dataclass(frozen=True)
class Lack:
    text: str
    step: str = ""  # what to do about it
    seconds: float | None = None  # for which waiting would mend it; None if it may never
    requests: float | None = None
    unread: bool = False  # the metrics could not be read


def unknown_versions(release: Release, versions: Mapping[str, datetime]) -> Iterator[Lack]:
    service, known = release.service, first_few(list(versions), MOST_VERSIONS)
    if missing := [name for name in (release.canary, release.baseline) if name and name not in versions]:
        if versions:
            yield Lack(
                f"The data has no version {' or '.join(missing)} of {service}; it has {known}.",
                "Check the versions' spelling, and that the new one has started and is scraped.",
            )
        else:
            yield Lack(
                f"The metrics of {service} have no version label, so {' and '.join(missing)} cannot be found in them.",
                "Label the metrics with `version`, or name no version to compare before with after.",
            )
    elif release.canary is None and len(versions) > 1:
        yield Lack(f"It is not clear which version of {service} is new: it has {known}.", "Name it with `--canary`.")
    elif release.started_at is None:
        yield Lack(f"The data does not show when {service} was released.", "Give the time with `--started-at`.")


def unseen(
    judged: Sequence[Judged], found: Sequence[Comparison], sides: Sides, rules: GateRules, concurrent: bool
) -> Iterator[Lack]:
    who = sides.release.canary or sides.release.service
    serving = [each for each in judged if each.required and each.pair.track.about_requests]
    # A count of errors says nothing without the requests, and a mixture little of a canary with a small share of it.
    telling = [each for each in serving if each.pair.track.unit != "number" or each.pair.track.signal == "latency"]
    telling = [each for each in telling if not (concurrent and each.pair.mixed)]
    if not rules.require and not any(np.isfinite(each.pair.canary).any() for each in telling):
        yield Lack(
            f"Nothing shows that {who} has served a request since its warm-up.",
            "Check that it is ready and gets traffic. If it serves no requests, set `require` in a Skill.",
        )
        return
    for signal in rules.require or ():
        if signal != "logs" and not any(each.signal == signal and each.view == "own" for each in found):
            yield Lack(f"A Skill requires {signal} to be compared, and there is no such metric for both sides.")
    for each in judged:
        if each.required and each.weighed is None:
            new, old = names(sides, each.pair.against, each.pair.mixed)
            side = old if np.isfinite(each.pair.canary).any() else new
            same = [other for other in found if other.required and other.signal == each.pair.track.signal]
            # A release may add a metric or rename one, so long as something still measures the signal.
            if not same or (each.pair.track.signal == "custom" and side == new):
                yield Lack(f"{subject(each.pair)}: {each.pair.track.series.name} has too few samples {side}.")


def stale(judged: Sequence[Judged], sides: Sides, now: datetime) -> Iterator[Lack]:
    needed = [each for each in judged if each.required and each.weighed]
    lines = [each.pair.canary for each in needed if each.pair.track.about_requests] or [e.pair.canary for e in needed]
    if not lines:
        return
    who, newest = sides.release.canary or sides.release.service, sides.grid.time(int(_sampled(lines)[-1]))
    if now - newest > max(STALE, STALE_STEPS * sides.grid.step):
        yield _ended(f"{who} at work", newest, now, "Check that it still runs, gets traffic and is scraped.")
        return
    # One signal that goes on says nothing of another that stopped. Each may have a step of its own.
    for signal, name in _FRESH.items():
        if lines := [each.pair.canary for each in needed if each.pair.track.signal == signal]:
            columns = _sampled(lines)
            last, steps = sides.grid.time(int(columns[-1])), np.median(np.diff(columns)) if len(columns) > 1 else 1
            if newest - last > max(STALE, STALE_STEPS * float(steps) * sides.grid.step):
                yield _ended(f"the {name} of {who}", last, now, "Check that the metric is still reported.")


def _sampled(lines: Sequence[Array]) -> Array:
    return np.flatnonzero(np.isfinite(lines).any(axis=0))


def _ended(what: str, last: datetime, now: datetime, step: str) -> Lack:
    ago = f"{duration(now - last)} before the end of the time judged"
    return Lack(f"The last sample of {what} is from {last:%H:%M:%S} UTC, {ago}.", step)


def drowned(found: Sequence[Comparison]) -> Iterator[Lack]:
    """In an outage of both versions, a canary that is broken too looks no worse than its baseline."""
    errors = (each for each in found if each.required and each.signal == "errors" and each.unit == "share")
    if worst := next((each for each in errors if each.status == "ok" and each.canary >= MOSTLY), None):
        canary, baseline = (written(level, "share") for level in (worst.canary, worst.baseline))
        yield Lack(
            f"{canary} of requests fail on the new version and {baseline} on the old, too many to show that it works.",
            "Mend what makes both fail, and judge it again with a later `--started-at`.",
        )


def refusing(counts: Sequence[Count], sides: Sides, against: Against) -> Iterator[Lack]:
    """A 4xx is the caller's fault, and no error. But a version that turns its callers away is not shown to work."""
    new, old = np.zeros(2), np.zeros(2)
    for count in counts:
        side, both = sides.side(count.series.labels), np.nan_to_num([count.refused, count.requests])
        if side == "canary" or (side == "mixed" and against == "before"):
            new += both[:, sides.settled(count.series.labels)].sum(axis=1)
        if side == "baseline" or against == "before":
            old += both[:, sides.before if against == "before" else sides.settled()].sum(axis=1)
    if new[1] and old[1] and new[0] / new[1] - old[0] / old[1] > MORE_REFUSED:
        here, there = names(sides, against, mixed=False)
        canary, baseline = (written(refused / served, "share") for refused, served in (new, old))
        yield Lack(
            f"{canary} of requests get a 4xx status {here}, against {baseline} {there}.",
            "Check its routes and credentials. If this is meant, ignore the route in a Skill.",
        )


def too_little(watched: float, elapsed: float, requests: float | None, who: str, rules: GateRules) -> Iterator[Lack]:
    """`elapsed` is the seconds since the new version's first sample, and `watched` those since its warm-up."""
    if requests is not None and requests < (fewest := rules.min_requests or 0) and watched:
        more = fewest - requests
        yield Lack(
            f"{who} has served about {requests:,.0f} of the {fewest:,} requests that a pass needs.",
            "Send it a larger share of the traffic, or wait.",
            seconds=watched * more / requests if requests >= 1 else None,
            requests=more,
        )
    if (left := (rules.min_duration or timedelta(0)).total_seconds() - elapsed) > 0:
        needed = duration(timedelta(seconds=elapsed + left))
        yield Lack(f"{who} has not yet run for the {needed} that a pass needs.", seconds=left)
