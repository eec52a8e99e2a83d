"""The part of the telemetry that bears on one release."""

from datetime import datetime, timedelta
from difflib import get_close_matches

import polars as pl

from housecall.analysis.releases.sides import Sides
from housecall.analysis.wording import listing
from housecall.core.tables import Signals

PAST_SAMPLES = 288  # a day at five minutes. More would only force the grid to a coarser step
MEANWHILE = timedelta(minutes=10)  # a release that began this long before may still be rolling out


def relevant(metrics: pl.DataFrame, service: str, callees: set[str], start: datetime) -> pl.DataFrame:
    """The service's series, its callers' of it, and its dependencies' own."""
    name, time = pl.col("service"), pl.col("time")
    callee = pl.col("callee").fill_null(name) if "callee" in metrics.columns else name
    rows = metrics.filter((name == service) | (callee == service) | (name.is_in(list(callees)) & (callee == name)))
    labels = [column for column in rows.columns if column not in ("time", "value")]
    pasts = (
        rows.filter(name == service, time < start)
        .group_by(labels)
        .agg(n=pl.len(), first=time.top_k(PAST_SAMPLES).min())
    )
    earliest = pasts.filter(pl.col("n") > PAST_SAMPLES)["first"].max()
    return rows if earliest is None else rows.filter(time >= earliest)


def callees_of(signals: Signals, service: str) -> set[str]:
    called = set(signals.topology.filter(pl.col("caller") == service)["callee"])
    if "callee" in signals.metrics.columns:
        called |= set(signals.metrics.filter(pl.col("service") == service)["callee"].drop_nulls().unique())
    return called - {service}


def released_meanwhile(signals: Signals, sides: Sides) -> set[str]:
    return set(signals.changes.filter(pl.col("time") >= sides.start - MEANWHILE)["service"].drop_nulls())


def known_services(metrics: pl.DataFrame, service: str) -> str:
    if not (names := sorted(metrics["service"].unique())):
        return f"There are no metrics of {service}."
    near = get_close_matches(service, names)
    return f"There are no metrics of {service}, only of {listing([*near, *(n for n in names if n not in near)], 5)}."
