"""A column of remarks is no label: each remark would take its point out of its series."""

import polars as pl

from housecall.core.tables import METRICS
from housecall.signals.bundle.columns import plain
from housecall.signals.bundle.fields import MEANINGFUL
from housecall.signals.bundle.sheets import quoted

_NAMES = {"remark", "remarks", "note", "notes", "comment", "comments", "annotation", "annotations", "memo"}
_MOST_TRIED = 5  # columns, since each costs a pass over the table


def without_remarks(table: pl.DataFrame, own: list[str], notes: list[str]) -> pl.DataFrame:
    """`own` are labels for certain. A column that only may hold remarks is kept, and `notes` says what comes of it."""
    others = [name for name in table.columns if name not in (*METRICS, *own, *MEANINGFUL)]
    named = [name for name in others if plain(name) in _NAMES]
    seldom = [name for name in others if name not in named and 0 < 2 * table[name].count() < table.height]
    for name in (named + _in_words(table, seldom))[:_MOST_TRIED]:
        series = [each for each in table.columns if each not in ("time", "value", name)]
        marked = table["metric"].filter(table[name].is_not_null()).unique()
        rows = table.filter(pl.col("metric").is_in(marked.implode()))
        # A label that its metrics always have is a label.
        if not (name in named or rows[name].has_nulls()) or not _splits(rows, name, series):
            continue
        if name in named:
            table = table.drop(name)
            notes.append(f"the column {quoted(name)} was taken as remarks, and left out")
        else:
            notes.append(f"the column {quoted(name)} is a label, and splits series; if it is remarks, name it `note`")
    return table


def _in_words(table: pl.DataFrame, names: list[str]) -> list[str]:
    """Those with a space in a value come first: exporters' labels seldom have one."""
    return sorted(names, key=lambda name: not table[name].drop_nulls().head(100).str.contains(" ").any())


def _splits(table: pl.DataFrame, name: str, series: list[str]) -> bool:
    """Whether it changes within a series, though it never tells two points of one time apart."""
    told = pl.col(name).n_unique()
    points = pl.struct("time", name).n_unique() - pl.col("time").n_unique()
    found = table.group_by(series).agg(told.alias("time"), points.alias("value"))  # no label has these names
    return bool((found["time"] > 1).any()) and not found["value"].sum()
