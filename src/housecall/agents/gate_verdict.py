"""From comparisons to pass, fail or hold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from housecall.analysis.logs.excerpts import has_gaps
from housecall.analysis.releases.lacking import Lack
from housecall.analysis.releases.messages import excerpt_of
from housecall.analysis.releases.study import ReleaseStudy
from housecall.core.bundle import Bundle
from housecall.core.gate import Comparison, GateVerdict, Wait
from housecall.core.phrases import first_few
from housecall.core.records import Window
from housecall.core.report import SkillRun, SourceStatus
from housecall.core.times import duration
from housecall.skills.pool import Pool

MOST_REASONS = 5


@dataclass(frozen=True)
class Decision:
    verdict: GateVerdict
    reasons: tuple[str, ...]
    steps: tuple[str, ...] = ()
    wait: Wait | None = None


def decide(study: ReleaseStudy, blind: Sequence[Lack]) -> Decision:
    """Harm that is shown fails a release whatever else is missing. A pass needs everything."""
    shared = [f"Since the start, {each} too. That is not held against the release." for each in study.shared[:1]]
    if worse := [each for each in study.comparisons if each.status == "worse"]:
        step = f"Stop the rollout, and go back to {study.release.baseline or 'the version before'}."
        return Decision(
            "fail", (*_summaries(worse), *(lack.text for lack in study.lacks[:1] if not lack.seconds)), (step,)
        )
    # With nothing compared, what a source that failed did not give must not be called absent.
    unread = not study.comparisons and any(lack.unread for lack in blind)
    lacks, open_ = [*blind, *([] if unread else study.lacks)], [each for each in study.comparisons if not each.harmless]
    if not lacks and not open_ and not study.comparisons:
        lacks = [Lack("Nothing could be compared.", "Run `housecall skills list` to see that a Skill sets tolerances.")]
    if not lacks and not open_:
        return Decision("pass", (_cleared(study), *shared))
    suspects = [each for each in open_ if each.status == "suspect"]
    # Where data is missing, that comparisons are unsure goes without saying.
    unsure = [] if lacks else [each for each in open_ if each not in suspects]
    wait = _wait(study, lacks, open_)
    reasons = [*(lack.text for lack in lacks), *_summaries([*suspects, *unsure]), *shared]
    steps = [lack.step for lack in lacks if lack.step]
    if wait:
        requests = f", or {wait.requests:,} requests," if wait.requests else ""
        reasons.append(f"About {duration(timedelta(seconds=wait.seconds))} more{requests} should settle it.")
        steps.append("Judge it again later, or let `--watch` wait for a verdict.")
    elif not lacks:
        steps.append("Waiting is unlikely to settle this soon. Decide by the numbers, or set a tolerance in a Skill.")
    return Decision("hold", tuple(dict.fromkeys(reasons)), tuple(dict.fromkeys(steps)), wait)


def _summaries(found: Sequence[Comparison]) -> list[str]:
    """One of each kind, so that five percentiles of one latency do not crowd out the errors."""
    kinds: dict[tuple[object, ...], str] = {}
    for each in found:
        kinds.setdefault((each.signal, each.view, bool(each.part)), each.summary)
    return list(kinds.values())[:MOST_REASONS]


def _cleared(study: ReleaseStudy) -> str:
    signals = list(dict.fromkeys(each.signal for each in study.comparisons if each.status == "ok"))
    named = first_few(
        [name.replace("cpu", "CPU").replace("custom", "custom metrics") for name in signals], len(signals)
    )
    against = "before" if study.against == "before" else study.release.baseline or "the baseline"
    requests = f" and about {study.requests:,.0f} requests" if study.requests else ""
    return f"No meaningful harm against {against} in {named}, over {duration(study.watched)}{requests}."


def _wait(study: ReleaseStudy, lacks: Sequence[Lack], open_: Sequence[Comparison]) -> Wait | None:
    """None unless waiting would mend everything that stands in the way."""
    watched = max(study.watched, study.step).total_seconds()
    if any(lack.seconds is None for lack in lacks) or (not lacks and any(each.more is None for each in open_)):
        return None
    seconds = max([*(lack.seconds or 0 for lack in lacks), *(watched * (each.more - 1) for each in open_ if each.more)])
    seconds = max(seconds, study.step.total_seconds())
    return Wait(
        seconds=math.ceil(seconds), requests=_round(study.requests * seconds / watched) if study.requests else None
    )


def _round(amount: float) -> int:
    return math.ceil(float(f"{amount:.2g}"))


def blind_spots(bundle: Bundle, runs: Sequence[SkillRun], pool: Pool) -> list[Lack]:
    """What could hide harm: data that was not read, and Skills that could not have their say."""
    lacks = [
        Lack(
            f"{source.name} was not read in full: {source.detail.rstrip('.')}.",
            "Mend that, and judge it again.",
            unread=source.outcome == "failed" and (source.capability or source.name).lower().startswith("metrics"),
        )
        for source in bundle.sources
        if _hides_harm(source, live=any(each.capability for each in bundle.sources))
    ][:1]
    lacks += [
        Lack(f"The Skill {run.name} {run.why.rstrip('.')}.")
        for run in runs
        if run.origin == "user" and any(call.required and call.outcome in ("empty", "failed") for call in run.calls)
    ]
    lacks += [
        Lack(
            f"The Skill {each.folder.name} is not valid, so its tolerances are unknown.",
            "Run `housecall skills check`.",
        )
        for each in pool.broken
        if each.gating
    ]
    if pool.incomplete:
        lacks.append(
            Lack(
                "The database cannot be read, so the tolerances of stored Skills are unknown.",
                "Mend the database, and judge it again.",
            )
        )
    if not runs:
        lacks.append(Lack("No Skill matches this release.", "Turn the Skill `release` on, or write one for it."))
    return lacks


def _hides_harm(source: SourceStatus, live: bool) -> bool:
    """A loud log is always read in part, and can be judged so. A source that never opened might have held anything."""
    topic = source.capability or source.name.lower()
    if source.outcome == "failed":
        return topic.startswith(("metrics", "logs", "release")) or (live and not source.capability)
    return source.outcome == "partial" and topic.startswith("metrics")


def cautions(study: ReleaseStudy, logs: pl.DataFrame) -> Iterator[str]:
    """What a pass does not cover."""
    if study.requests is None:
        yield "No metric counts the requests, so the pass rests on samples alone, however few requests each one holds."
    own = logs.filter(pl.col("service") == study.release.service)
    if own.filter(has_gaps(own)).height:
        yield "The log has gaps, in which there may be new errors."
    elif study.window and (excerpt := excerpt_of(own)) and not _covers(excerpt.window, study.window, study.step):
        start, end = excerpt.window.start, excerpt.window.end
        yield f"The log was searched for new errors only from {start:%H:%M:%S} to {end:%H:%M:%S} UTC."
    if own["time"].null_count():
        yield "Lines of the log that have no time were not searched for new errors."
    yield from study.assumed
    compared = {each.signal for each in study.comparisons if each.view == "own"}
    if absent := [signal for signal in ("errors", "latency") if signal not in compared]:
        yield f"There is no metric of {' or '.join(absent)} to compare."


def _covers(outer: Window, inner: Window, slack: timedelta) -> bool:
    return outer.start - slack <= inner.start and inner.end <= outer.end + slack
