"""What must be there before any release can pass. Each function yields what is missing, in a sentence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from housecall.analysis.releases.comparing import Judged
from housecall.analysis.releases.sides import Sides
from housecall.analysis.releases.stating import names, subject
from housecall.analysis.wording import duration, listing
from housecall.core.events import Release
from housecall.core.gate import Comparison
from housecall.core.tolerances import GateRules

# Data is stale after this long, or this many steps if that is longer. A quiet service skips a sample or two.
STALE, STALE_STEPS = timedelta(minutes=2), 3.5
MOST_VERSIONS = 8


@dataclass(frozen=True)
class Lack:
    text: str
    step: str = ""  # what to do about it
    seconds: float | None = None  # for which waiting would mend it; None if it may never
    requests: float | None = None


def unknown_versions(release: Release, versions: Mapping[str, datetime]) -> Iterator[Lack]:
    service, known = release.service, listing(list(versions), MOST_VERSIONS)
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
    last = sides.grid.time(int(np.flatnonzero(np.isfinite(lines).any(axis=0))[-1]))
    if now - last > max(STALE, STALE_STEPS * sides.grid.step):
        yield Lack(
            f"The last sample of {sides.release.canary or sides.release.service} at work is from {last:%H:%M:%S} UTC, "
            f"{duration(now - last)} before the end of the time judged.",
            "Check that it still runs, gets traffic and is scraped.",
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
