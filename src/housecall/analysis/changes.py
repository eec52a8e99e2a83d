"""Releases and other changes, as suspects by how closely they came before the trouble."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from housecall.analysis import wording
from housecall.analysis.numbers import FAINTEST
from housecall.core.facts import WEB_ADDRESS, Evidence, Fact
from housecall.core.tables import TIME
from housecall.core.times import duration

HALF_LIFE = timedelta(minutes=30)  # most bad changes show within a rollout's length
# A change is often recorded when it ends, so one just after the onset may still be behind it. Remedies are not.
RECORDING_DELAY = timedelta(minutes=1)
_REMEDY = r"(?i)scal(?:e|ing)|\bhpa\b|roll(?:ed|ing)?.?back|revert|restart|fail.?over|hotfix"
CLEAR = 0.3  # the strength from which a service's own trouble dates it
MOST_CHANGES = 200
VERSIONS = ("version", "previous")  # optional columns: what a change put in place, and what it replaced
TAKEN_BACK = 0.25  # the most that a change counts once it is no longer live: a lead, since it may have left damage
COMMIT, UNCONFIRMED = "commit", 0.6  # a commit may never have been deployed, so it counts for less than a release


def change_facts(
    changes: pl.DataFrame, facts: Sequence[Fact], onset: datetime | None, at: datetime | None
) -> list[Fact]:
    """Each change is measured against its own service's trouble; failing that the onset, or the event's time."""
    if changes.is_empty():
        return []
    trouble = sorted(
        (f for f in facts if f.since and f.role != "context" and f.strength >= CLEAR), key=lambda f: f.strength
    )
    began = {fact.component: fact.since for fact in trouble}
    own = pl.col("service").replace_strict(began, default=None, return_dtype=TIME)
    landmark = pl.coalesce(own, pl.lit(onset or at, TIME))
    lead = (landmark - pl.col("time")).dt.total_microseconds() / 1e6
    closeness = (
        pl.when(lead >= 0)
        .then(1 / (1 + lead / HALF_LIFE.total_seconds()))
        .when(pl.concat_str("kind", "description", separator=" ", ignore_nulls=True).str.contains(_REMEDY))
        .then(0)
        .otherwise(1 + lead / RECORDING_DELAY.total_seconds())
    )
    strength = closeness * pl.when(pl.col("kind") == COMMIT).then(UNCONFIRMED).otherwise(1)
    undone = _taken_back(changes.with_columns(lead=lead))
    near = (
        changes.select(
            "time",
            "service",
            pl.col("kind").fill_null("change"),
            pl.col("description").fill_null(""),
            lead=lead,
            strength=pl.when(undone).then(strength.clip(upper_bound=TAKEN_BACK)).otherwise(strength),
            **{name: pl.col(name) if name in changes.columns else pl.lit(None) for name in ("query", "link")},
            **{name: pl.col(name) if name in changes.columns else pl.lit(None) for name in VERSIONS},
        )
        .filter(pl.col("strength") >= FAINTEST)
        .sort(["strength", "service"], descending=[True, False])
        .head(MOST_CHANGES)
    )
    found = []
    for time, service, kind, description, seconds, strength, query, link, *versions in near.iter_rows():
        what = "its trouble began" if service in began else "the onset" if onset else "the alert"
        when = f"{duration(timedelta(seconds=seconds))} {'before' if seconds >= 0 else 'after'} {what}"
        described = wording.quote(description) or "no description"
        detail = f"{kind} at {time:%H:%M:%S} UTC, {when}: {described}"
        found.append(
            Fact(
                component=service,
                role="context",
                kind="change.recent",
                field=kind,
                observed=described,
                expected="no change",
                strength=strength,
                since=time,
                details={"when": when} | {name: str(one) for name, one in zip(VERSIONS, versions, strict=True) if one},
                evidence=(_evidence(service, detail, query, link),),
            )
        )
    return found


def _taken_back(changes: pl.DataFrame) -> pl.Series:
    """Changes that were undone before the trouble; and what undid them, unless they had had time to be relied on."""
    undone = [False] * changes.height
    if set(VERSIONS) <= set(changes.columns):
        remedy = pl.col("kind").cast(pl.String).str.contains(_REMEDY).fill_null(False)
        earlier = changes.with_row_index("place").filter(pl.col("lead") >= 0).drop_nulls(VERSIONS).sort("time")
        live: dict[str, tuple[int, datetime, tuple[str, str]]] = {}
        for place, time, service, mends, new, old in earlier.select(
            "place", "time", "service", remedy, *VERSIONS
        ).rows():
            if (last := live.pop(service, None)) and last[2] == (old, new):
                undone[last[0]], undone[place] = True, time - last[1] < HALF_LIFE
            elif not mends:
                live[service] = place, time, (new, old)
    return pl.Series(undone)


def _evidence(service: str, detail: str, query: str | None, link: str | None) -> Evidence:
    """One service's changes come from several sources, so each row says how to find it again."""
    selector = f'service="{service}"'
    link = link if link and re.fullmatch(WEB_ADDRESS, link) else ""
    return Evidence(
        source="changes", query=query or selector, selection=selector if query else "", detail=detail, link=link
    )
