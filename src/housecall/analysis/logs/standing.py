"""Errors that cannot be shown to be new, but must not pass for health."""

import polars as pl

from housecall.analysis import wording
from housecall.analysis.logs.counts import query
from housecall.analysis.logs.excerpts import has_gaps, is_trouble_only
from housecall.analysis.logs.severity import IS_ERROR
from housecall.analysis.logs.templates import with_templates
from housecall.analysis.numbers import grade
from housecall.core.facts import Evidence, Fact

MOSTLY = 0.5  # of a service's lines
FEWEST_LINES = 20
NOTABLE_COUNT = 5


def standing_errors(tails: pl.DataFrame, had_baseline: bool) -> list[Fact]:
    """Each service's worst error among the lines that no baseline could judge, or in a log that is mostly errors."""
    if had_baseline:
        mostly = (IS_ERROR.mean() >= MOSTLY) & (pl.len() >= FEWEST_LINES)
        unjudged = pl.col("time").is_null() | (pl.col("run") == "previous") | has_gaps(tails)
        tails = tails.filter(unjudged | (mostly.over("service") & ~is_trouble_only(tails)))
    errors = tails.filter(IS_ERROR).with_columns(gaps=has_gaps(tails))
    if errors.is_empty():
        return []
    table = (
        with_templates(errors)
        .group_by("service", "template", fatal=pl.col("level") == "fatal")
        .agg(count=pl.len(), example=pl.last("message"), more=pl.col("gaps").any())
        .sort(["fatal", "count", "service", "template"], descending=[True, True, False, False])
        .unique("service", keep="first", maintain_order=True)
    )
    return [
        Fact(
            component=service,
            role="symptom",
            kind="log.standing",
            field=template,
            observed=_counted(count, more),
            expected="unknown",
            strength=1 if fatal else 0.5 + grade(float(count), NOTABLE_COUNT) / 2,
            details={"line": wording.quote(example), "severity": "error"},
            evidence=(
                Evidence(
                    source="logs",
                    query=query(service, template),
                    detail=f"{_counted(count, more)} like this among its last lines: {wording.quote(example)}",
                ),
            ),
        )
        for service, template, fatal, count, example, more in table.iter_rows()
    ]


def _counted(count: int, more: bool) -> str:
    return f"at least {count:,}" if more else f"{count:,}"
