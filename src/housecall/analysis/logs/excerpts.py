"""Logs that a source could read only in part. Taken for whole, they would show lines as new, gone or surging."""

import polars as pl

from housecall.analysis.logs.severity import IS_TROUBLE
from housecall.core.excerpts import EXCERPT, GAPS, Excerpt

TICKS = 480  # more than any series or chart has steps


def split_excerpts(logs: pl.DataFrame) -> tuple[pl.DataFrame, list[tuple[Excerpt, pl.DataFrame]]]:
    """The lines of the services that were read whole, and each excerpt with its lines. `logs` has levels.

    Lines from a log with gaps are in neither.
    """
    if EXCERPT not in logs.columns:
        return logs, []
    labels = logs[EXCERPT].unique().drop_nulls().sort()
    excerpts = {label: excerpt for label in labels if (excerpt := Excerpt.parse(label))}
    # A server's filter lets some routine lines through, and not every one of a kind.
    judged = logs.filter(IS_TROUBLE | ~is_trouble_only(logs))
    parts = [(excerpt, judged.filter(pl.col(EXCERPT) == label)) for label, excerpt in excerpts.items()]
    whole = logs.filter(~pl.col(EXCERPT).is_in([*excerpts, GAPS]).fill_null(False))
    return whole, [(excerpt, lines) for excerpt, lines in parts if lines.height]


def is_trouble_only(logs: pl.DataFrame) -> pl.Expr:
    return _label(logs).str.starts_with("trouble ")


def has_gaps(logs: pl.DataFrame) -> pl.Expr:
    return _label(logs) == GAPS


def with_ticks(lines: pl.DataFrame, excerpt: Excerpt) -> pl.DataFrame:
    """Add rows that hold only a time, so that a step with no error in it is drawn as zero and not as a gap."""
    if excerpt.kind != "trouble":
        return lines
    start, end = excerpt.window.start, excerpt.window.end
    times = pl.Series("time", [start + (end - start) * tick / TICKS for tick in range(TICKS)], lines["time"].dtype)
    return pl.concat([lines, times.to_frame()], how="diagonal")


def _label(logs: pl.DataFrame) -> pl.Expr:
    return pl.col(EXCERPT).fill_null("") if EXCERPT in logs.columns else pl.lit("")
