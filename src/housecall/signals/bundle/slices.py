"""A large Parquet table of metrics, read a slice at a time and held with a code for each text.

Read whole, a table takes three times the memory that it ends up in, and each text cell takes 16 bytes.
"""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from housecall.core.phrases import counted
from housecall.signals.bundle.columns import find_columns
from housecall.signals.bundle.formats import parquet_rows, parquet_slice
from housecall.signals.bundle.sheets import Sheet
from housecall.signals.timestamps import strays

SLICE_ROWS = 1_000_000
MOST_REMARKS = 5  # each slice reports its own losses


def is_sliced(path: Path, name: str) -> bool:
    """Only a long table of numbers: a wide one's names, and what `1.234` means, are told by looking at them all."""
    if not name.lower().endswith(".parquet") or parquet_rows(path) <= SLICE_ROWS:
        return False
    sheet = parquet_slice(path, 0, 1)
    places = find_columns("metrics", sheet.header)
    return places.keys() >= {"service", "metric", "value"} and sheet.cells.dtypes[places["value"]].is_numeric()


def read_in_slices(path: Path, build: Callable[[Sheet], pl.DataFrame]) -> tuple[Sheet, pl.DataFrame]:
    """An account of what was lost, and the table with its text as categories. `build` must keep stray times."""
    parts, losses, notes = [], [], []
    for start in range(0, parquet_rows(path), SLICE_ROWS):
        sheet = parquet_slice(path, start, SLICE_ROWS)
        parts.append(build(sheet).with_columns(pl.col(pl.String).cast(pl.Categorical)).rechunk())
        losses += sheet.losses
        notes += sheet.notes
    days = pl.concat([part["time"] for part in parts])
    table = pl.concat(parts, how="diagonal", rechunk=False)
    if (stray := strays(days)).any():
        losses.insert(0, f"dropped {counted(int(stray.sum()), 'row')} whose time is days away from all others")
        table = table.filter(~stray)
    return Sheet([], pl.DataFrame(), losses=_first(losses), notes=_first(notes)), table


def _first(remarks: list[str]) -> list[str]:
    rest = len(remarks) - MOST_REMARKS
    return remarks[:MOST_REMARKS] + [f"and {rest} more like these"] * (rest > 0)
