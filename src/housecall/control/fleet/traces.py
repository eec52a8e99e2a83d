"""Recorded load shapes, from CSV files."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import polars as pl

from housecall.control.fleet.arrays import Numbers
from housecall.control.fleet.records import FleetError
from housecall.core.errors import BundleError
from housecall.signals.bundle.files import read_text
from housecall.signals.bundle.quantities import parse_quantities
from housecall.signals.timestamps import AmbiguousError

FEWEST_SAMPLES = 20  # an episode replays up to about as many
MOST_BYTES = 16 * 2**20  # a year of samples a minute apart
NOT_SAMPLES = ("#", "total", "grand total")
TIMES = {"time", "timestamp", "ts", "date", "datetime", "epoch"}  # these may be numbers too
HEAD = 100  # rows that decide on the delimiter and the column
_DATE = re.compile(r"\d[-/:]\d|\d\.\d+\.\d{4}")

Rows = dict[int, list[str]]  # by line


def read_trace(path: Path) -> Numbers:
    """Evenly spaced samples, oldest first, in any unit: the column named `value`, or else the last with numbers."""
    rows, delimiter = _rows(path)
    column = _column(list(rows.values())[:HEAD])
    cells = {line: row[column] for line, row in rows.items() if column < len(row)}
    try:
        numbers = _numbers(list(cells.values()), decimal_point=delimiter == ",")
    except AmbiguousError as error:
        line = next(line for line, cell in cells.items() if cell == error.text)
        raise FleetError(f"{path}, line {line}: {error.text[:40]!r} {error}.") from None
    samples: list[float] = []
    for (line, cell), number in zip(cells.items(), numbers, strict=True):
        if number is None and not samples and not any(each[:1].isdigit() for each in rows[line]):
            continue  # a title or the header
        if number is None or number < 0:
            raise FleetError(f"{path}, line {line}: {cell[:40]!r} is not a load. Give a number, 0 or more.")
        if number < np.inf:  # or else a gap
            samples.append(number)
    if len(samples) < FEWEST_SAMPLES:
        raise FleetError(
            f"{path} has {len(samples)} samples. Give at least {FEWEST_SAMPLES}, in the last column or one named value."
        )
    if not any(samples):
        raise FleetError(f"{path} has no load: every sample is 0.")
    return np.array(samples)


def _rows(path: Path) -> tuple[Rows, str]:
    text = _read(path)
    head = [line for line in text.splitlines()[:HEAD] if line.strip()]
    delimiter = next((mark for mark in ";\t|" if 2 * sum(mark in line for line in head) > len(head)), ",")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise FleetError(f"{path} is not CSV: {error}.") from None
    kept = {line: row for line, row in rows if any(row) and not row[0].lower().startswith(NOT_SAMPLES)}
    return kept, delimiter


def _read(path: Path) -> str:
    try:
        return read_text(path, MOST_BYTES)
    except OSError as error:
        raise FleetError(f"Cannot read {path}: {error.strerror}.") from None
    except BundleError as error:
        raise FleetError(f"Cannot read {path}: {error}.") from None


def _column(head: list[list[str]]) -> int:
    names = [(column, cell.lower()) for row in head for column, cell in enumerate(row)]
    named = [column for column, name in names if name == "value"]
    times = {column for column, name in names if name in TIMES}
    filled = {column for column, name in names if name}
    numeric = {column for column, name in names if name[:1].isdigit() and not _DATE.search(name)} - times
    return named[0] if named else max(numeric or filled, default=0)


def _numbers(cells: list[str], decimal_point: bool) -> list[float | None]:
    """NaN for a gap, and None for what is no number."""
    return parse_quantities(
        pl.Series(cells, dtype=pl.String), pl.Series(["load"] * len(cells)), decimal_point
    ).to_list()
