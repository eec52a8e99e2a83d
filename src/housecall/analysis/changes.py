"""Releases and other changes, as suspects by how closely they came before the trouble."""

from datetime import datetime, timedelta

import polars as pl

from housecall.analysis import wording
from housecall.analysis.numbers import FAINTEST
from housecall.core.facts import Evidence, Fact

HALF_LIFE = timedelta(minutes=30)  # most bad changes show within a rollout's length
# A change is often recorded when it ends, so one just after the onset may still be behind it. Later ones are remedies.
RECORDING_DELAY = timedelta(minutes=2)
MOST_CHANGES = 200


def change_facts(changes: pl.DataFrame, onset: datetime | None, landmark: str) -> list[Fact]:
    """`landmark` says what `onset` is, for the text: "the onset" or "the alert"."""
    if onset is None:
        return []
    lead = (onset - pl.col("time")).dt.total_microseconds() / 1e6
    closeness = (
        pl.when(lead >= 0)
        .then(1 / (1 + lead / HALF_LIFE.total_seconds()))
        .otherwise(1 + lead / RECORDING_DELAY.total_seconds())
    )
    near = (
        changes.select(
            "time",
            "service",
            pl.col("kind").fill_null("change"),
            pl.col("description").fill_null(""),
            strength=closeness,
        )
        .filter(pl.col("strength") >= FAINTEST)
        .sort(["strength", "service"], descending=[True, False])
        .head(MOST_CHANGES)
    )
    facts = []
    for time, service, kind, description, strength in near.iter_rows():
        when = f"{wording.duration(onset - time)} {'before' if time <= onset else 'after'} {landmark}"
        what = wording.quote(description) or "no description"
        detail = f"{kind} at {time:%H:%M:%S} UTC, {when}: {what}"
        facts.append(
            Fact(
                component=service,
                role="context",
                kind="change.recent",
                field=kind,
                observed=what,
                expected="no change",
                strength=strength,
                since=time,
                details={"when": when},
                evidence=(Evidence(source="changes", query=f'service="{service}"', detail=detail),),
            )
        )
    return facts
