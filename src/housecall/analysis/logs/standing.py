"""Errors that cannot be shown to be new, but must not pass for health."""

import polars as pl

from housecall.analysis import wording
from housecall.analysis.logs.counts import query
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
        tails = tails.filter(pl.col("time").is_null() | (pl.col("run") == "previous") | mostly.over("service"))
    errors = tails.filter(IS_ERROR)
    if errors.is_empty():
        return []
    table = (
        with_templates(errors)
        .group_by("service", "template", fatal=pl.col("level") == "fatal")
        .agg(count=pl.len(), example=pl.last("message"))
        .sort(["fatal", "count", "service", "template"], descending=[True, True, False, False])
        .unique("service", keep="first", maintain_order=True)
    )
    return [
        Fact(
            component=service,
            role="symptom",
            kind="log.standing",
            field=template,
            observed=f"{count:,}",
            expected="unknown",
            strength=1 if fatal else 0.5 + grade(float(count), NOTABLE_COUNT) / 2,
            details={"line": wording.quote(example), "severity": "error"},
            evidence=(
                Evidence(
                    source="logs",
                    query=query(service, template),
                    detail=f"{count:,} like this among its last lines: {wording.quote(example)}",
                ),
            ),
        )
        for service, template, fatal, count, example in table.iter_rows()
    ]
