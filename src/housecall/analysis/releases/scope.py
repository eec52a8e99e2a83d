"""The part of the telemetry that bears on one release."""

from datetime import datetime, timedelta
from difflib import get_close_matches

import polars as pl

from housecall.analysis.metrics.measures import CPU, MEMORY, SATURATION, THROTTLING, VOLUME, measure_of
from housecall.analysis.releases.sides import Sides
from housecall.core.phrases import first_few
from housecall.core.tables import Signals

PAST_SAMPLES = 288  # a day at five minutes. More would only force the grid to a coarser step
MEANWHILE = timedelta(minutes=10)  # a release that began this long before may still be rolling out
_OWN_AFFAIRS = (CPU, MEMORY, SATURATION, THROTTLING, VOLUME)  # of another service, and no news about this one


def relevant(metrics: pl.DataFrame, service: str, callees: set[str], start: datetime) -> pl.DataFrame:
    """The service's series, its callers' of it, and its dependencies' own."""
    name, time = pl.col("service"), pl.col("time")
    callee = pl.col("callee").fill_null(name) if "callee" in metrics.columns else name
    felt = [metric for metric in metrics["metric"].unique() if measure_of(metric) not in _OWN_AFFAIRS]
    others = pl.col("metric").is_in(felt) & ((callee == service) | (name.is_in(list(callees)) & (callee == name)))
    rows = metrics.filter((name == service) | others)
    if rows.filter(name == service, time < start)["time"].n_unique() <= PAST_SAMPLES:
        return rows
    labels = [column for column in rows.columns if column not in ("time", "value")]
    pasts = (
        rows.filter(name == service, time < start)
        .group_by(labels)
        .agg(n=pl.len(), first=time.top_k(PAST_SAMPLES).min())
    )
    earliest = pasts.filter(pl.col("n") > PAST_SAMPLES)["first"].max()
    return rows if earliest is None else rows.filter(time >= earliest)


def with_bystanders(metrics: pl.DataFrame, others: pl.DataFrame, service: str) -> pl.DataFrame:
    """The rows of `metrics` that are about the service, and those of `others` that are not."""

    def about(table: pl.DataFrame) -> pl.Expr:
        return pl.any_horizontal(pl.col(name).eq_missing(service) for name in ("service", "callee") if name in table)

    return pl.concat([metrics.filter(about(metrics)), others.filter(~about(others))], how="diagonal")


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
    return f"There are no metrics of {service}, only of {first_few([*near, *(n for n in names if n not in near)], 5)}."
