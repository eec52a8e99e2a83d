"""Parquet, CSV and JSON Lines files into sheets."""

import csv
import io
import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl

from housecall.core import json_text
from housecall.core.errors import BundleError
from housecall.core.tables import engine_for
from housecall.signals.bundle.columns import find_columns
from housecall.signals.bundle.files import UTF8, encoding_of, read_text
from housecall.signals.bundle.json_shapes import BARE, MAX_JSON_KEYS, MOST_SPARSE_CELLS, is_tabular, key_by_key
from housecall.signals.bundle.sheets import LINE, Sheet
from housecall.signals.log_lines import json_field

# A small file can describe a vast table. Ten million spans are ninety million cells.
MAX_CELLS = 500_000_000
MAX_COLUMNS = 20_000  # a wide export of a few hundred services
TITLE_LINES = 30  # how far down a header is looked for
PACKED_MARK = "housecall"  # a key in the Parquet metadata of packed tables
_HEAD = MAX_COLUMNS * 200  # characters that hold any header


def read_sheet(table: str, name: str, path: Path) -> Sheet:
    ending = name.rsplit(".", 1)[-1].lower()
    if ending == "parquet":
        return parquet_slice(path, 0, parquet_rows(path))
    encoding = encoding_of(path)
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        head = file.read(_HEAD)
    if not head.strip():
        return _named(pl.DataFrame(), _line_numbers(0))
    # Polars reads UTF-8 with plain line ends straight from the disk, in a fraction of the memory.
    source = path if encoding == UTF8 and "\r" not in head else read_text(path).encode()
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    return _delimited(table, head, source, path) if ending in ("csv", "tsv") else _json_lines(table, head, source, path)


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise BundleError(
            f"it has {rows:,} rows of {columns:,} columns; "
            f"the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )


def sheet_of(frame: pl.DataFrame) -> Sheet:
    """A table whose columns already have the bundle's own names."""
    sheet = _named(frame, _line_numbers(frame.height), "row")
    sheet.packed = True
    return sheet


def _named(frame: pl.DataFrame, lines: pl.Series, unit: str = "line") -> Sheet:
    """A sheet from a frame with names of its own. Nested objects become columns with dotted names."""
    header: list[str] = []
    columns: list[pl.Series] = []
    pending = [(column.name, column) for column in reversed(frame.get_columns())]
    while pending:
        name, column = pending.pop()
        if column.dtype == pl.Struct:
            prefix = "" if name in BARE else f"{name}."
            pending += [(prefix + inner.name, inner) for inner in reversed(column.struct.unnest().get_columns())]
            continue
        if column.dtype.is_nested():
            encoded = column.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
            column = json_field(encoded, "v")
        header.append(name)
        columns.append(column.rename(str(len(columns))))
    _check_size(len(lines), len(header))
    return Sheet(header, pl.DataFrame([*columns, lines.rename(LINE)]), unit)


def _line_numbers(count: int, first: int = 1) -> pl.Series:
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True).rename(LINE)


def parquet_rows(path: Path) -> int:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    rows: int = scan.select(pl.len()).collect(engine="in-memory").item()
    _check_size(rows, len(scan.collect_schema()))
    return rows


def parquet_slice(path: Path, start: int, length: int) -> Sheet:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    frame = scan.slice(start, length).collect(engine=engine_for(length))
    sheet = _named(frame, _line_numbers(frame.height, start + 1), "row")
    with path.open("rb") as file:
        sheet.packed = PACKED_MARK in pl.read_parquet_metadata(file)
    return sheet


def _json_lines(table: str, head: str, source: Path | bytes, path: Path) -> Sheet:
    is_array = re.match(r"\s*\[\s*\{", head) is not None
    with _opened(source) as file:
        tabular = is_tabular(
            file, MAX_CELLS if table == "metrics" else MOST_SPARSE_CELLS
        )  # whose keys tell series apart
    if tabular and (whole := _array(path) if is_array else _objects(source)) is not None:
        return _named(whole, _line_numbers(whole.height), "row")

    lines = _items(path) if is_array else pl.Series("text", [read_text(path)]).str.split("\n").explode()
    lines = lines.str.strip_chars().str.strip_chars_end(",")
    # Python writes NaN and Infinity, which are not JSON.
    lines = lines.str.replace_all(r'(": ?)(?:NaN|-?Infinity)([,}])', "${1}null${2}").str.replace(r",\s*\}$", "}")
    rows = pl.DataFrame([lines, _line_numbers(len(lines))]).filter(pl.col("text") != "")
    account = Sheet([], rows)
    broken = ~rows["text"].str.starts_with("{") | rows["text"].str.json_path_match("$").is_null()
    rows = account.drop(rows, broken, "of broken JSON; each line must be one object")
    objects, left_out = _objects(rows["text"].str.join("\n").item().encode()) if tabular else None, False
    if objects is None:  # or else one key holds text on one line, and an object on another
        objects, left_out = key_by_key(table, rows["text"])
    sheet = _named(objects, rows[LINE], "row" if is_array else "line")
    sheet.losses = account.losses
    if left_out:  # in metrics, a key may be a whole series
        said = f"its rows differ so much that only the {MAX_JSON_KEYS} commonest keys were read"
        (sheet.losses if table == "metrics" else sheet.notes).append(said)
    return sheet


def _opened(source: Path | bytes) -> IO[bytes]:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def _objects(source: Path | bytes) -> pl.DataFrame | None:
    with suppress(pl.exceptions.PolarsError), _opened(source) as file:
        return pl.read_ndjson(file, infer_schema_length=None)
    return None


def _array(path: Path) -> pl.DataFrame | None:
    with suppress(pl.exceptions.PolarsError):
        return pl.read_json(read_text(path).encode(), infer_schema_length=None)
    return None


def _items(path: Path) -> pl.Series:
    """Those of one JSON array, a line each."""
    try:
        return pl.Series("text", list(map(json.dumps, json_text.load(read_text(path)))), pl.String)
    except json_text.JsonError as error:
        raise BundleError(str(error)) from None


def _delimited(table: str, head: str, source: Path | bytes, path: Path) -> Sheet:
    separator, header, header_line = _find_header(table, head)
    with path.open("rb") as file:
        _check_size(sum(chunk.count(b"\n") for chunk in iter(partial(file.read, _HEAD), b"")), len(header))
    names = [str(place) for place in range(len(header) + 1)]  # one more, to catch rows that are too long
    parse = partial(
        pl.read_csv,
        has_header=False,
        separator=separator,
        schema=dict.fromkeys(names, pl.String),
        encoding="utf8-lossy",
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
        glob=False,
    )
    cells = None
    if f'{separator} "' not in head[:10_000]:
        with suppress(pl.exceptions.ComputeError):
            cells = parse(source, skip_lines=header_line)
    if cells is None:
        cells = parse(_requoted(path, separator, header_line))

    cells = _without_padding(cells.with_columns(_line_numbers(cells.height, header_line + 1)), header)
    sheet = Sheet(header, cells, decimal_point=separator != ";", multiline=True)
    too_long = cells[names[-1]].str.strip_chars().fill_null("") != ""
    sheet.cells = sheet.drop(cells, too_long, f"with more cells than the header; quote text that holds {separator!r}")
    return sheet


def _requoted(path: Path, separator: str, skipped: int) -> bytes:
    """Stray quotes, a space before a quote, a file cut short: Python's reader is slower, and accepts them."""
    body = read_text(path).split("\n", skipped)[skipped:]
    csv.field_size_limit(2**31 - 1)
    mended = io.StringIO()
    rows = csv.reader(io.StringIO("".join(body)), delimiter=separator, skipinitialspace=True)
    csv.writer(mended, delimiter=separator, lineterminator="\n").writerows(rows)
    return mended.getvalue().encode()


def _without_padding(cells: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    """Blank rows, and the header again where exports were joined, carry nothing."""
    named = [(pl.col(str(place)), name) for place, name in enumerate(header) if name][:3]
    first, title = named[0]
    doubtful = cells.filter(first.is_null() | (first == "") | first.str.starts_with(" ") | first.str.ends_with(title))
    if doubtful.is_empty():
        return cells
    blank = pl.all_horizontal(pl.col(pl.String).str.strip_chars().fill_null("") == "")
    again = pl.all_horizontal(cell.str.strip_chars("\ufeff ") == name for cell, name in named)
    return cells.filter(~pl.col(LINE).is_in(doubtful.filter(blank | again)[LINE].implode()))


def _find_header(table: str, text: str) -> tuple[str, list[str], int]:
    """The separator, the names and their line: the reading of the first lines that gives the most known columns."""
    readings = []
    head = text.split("\n", TITLE_LINES)[:TITLE_LINES]
    for number, line in enumerate(head, 1):
        for separator in (mark for mark in ",;\t|" if mark in line):
            try:
                names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            except csv.Error:
                continue
            if separator == ",":
                names = _rejoin_selectors(names)
            known = len(find_columns(table, names[:100]))
            # A title may start with "Date" too, but it goes on with a date, not with a name.
            named = sum(name[:1].isalpha() or name[:1] in ("{", "_", "@") for name in names)
            readings.append((known, named if known else 0, -number, len(names), separator, names))
    if not readings:
        raise BundleError("it has no header of columns separated by commas, semicolons, tabs or bars")
    *_, line_above, _, separator, names = max(readings)
    if not any(names):
        raise BundleError("its header names no column")
    return separator, names, -line_above


def _rejoin_selectors(names: list[str]) -> list[str]:
    """`up{a="1",b="2"}` in an unquoted header has been split at its comma."""
    joined: list[list[str]] = []
    inside = False
    for name in names:
        if not inside:
            joined.append([])
        joined[-1].append(name)
        if (tail := re.split("[{}]", name)[-1]) != name:
            inside = '="' in tail and (inside or "{" in name)
    return [",".join(parts) for parts in joined]
