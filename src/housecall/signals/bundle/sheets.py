"""Parquet, CSV and JSON Lines files as cells under a header, before any cell is given a meaning."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass, field

from pathlib import Path

import polars as pl

from housecall.core.errors import BundleError
from housecall.core.redaction import redact
from housecall.core.report import Outcome, SourceStatus
from housecall.signals.bundle.columns import find_columns
from housecall.signals.bundle.files import read_text
from housecall.signals.log_lines import json_field

# Parquet can describe far more cells than its size suggests. Ten million spans are ninety million cells.
MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 20_000  # a wide export of a few hundred services
MAX_JSON_KEYS = 50  # when lines disagree on types, each key costs a pass over the file
TITLE_LINES = 30  # how far down a header is looked for

LINE = "line"


@dataclass
class Sheet:
    """Cells, and an account of what was lost on the way to a table."""

    header: list[str]
    cells: pl.DataFrame  # columns "0", "1"... so that no name is read as a pattern, and LINE
    unit: str = "line"  # what LINE counts
    decimal_point: bool = True  # False where 1.234 may be a thousand: in a file separated by semicolons
    losses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def drop(self, rows: pl.DataFrame, bad: pl.Series, why: str, shown: pl.Series | None = None) -> pl.DataFrame:
        """Leave out the bad rows, and say how many there were and where the first is."""
        if not bad.any():
            return rows
        lines = rows[LINE].filter(bad)
        first = lines.arg_min() or 0
        value = None if shown is None else shown.filter(bad)[first]
        example = "" if value is None else f": {quoted(str(value))}"
        self.losses.append(f"dropped {counted(len(lines), 'row')} {why} (first at {self.unit} {lines[first]}{example})")
        return rows.filter(~bad)

    def status(self, name: str, rows: int) -> SourceStatus:
        outcome: Outcome = ("partial" if rows else "failed") if self.losses else ("data" if rows else "empty")
        return SourceStatus(name=name, outcome=outcome, rows=rows, detail="; ".join(self.losses + self.notes))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """Short enough for a message. Redacted first, since a cut credential is no longer recognised."""
    return repr(redact(text[:10_000])[:60])


def read_sheet(table: str, name: str, path: Path) -> Sheet:
    ending = name.rsplit(".", 1)[-1].lower()
    if ending == "parquet":
        return _parquet(path)
    text = read_text(path)
    if "\n" not in text[:100_000].rstrip("\n"):
        text = text.replace("\r", "\n")
    if text.startswith(("PK\x03\x04", "PAR1", "\x1f")):
        raise BundleError(f"it is a workbook, an archive or Parquet, not text; save it as {ending}")
    if not text or text.isspace():
        return _named(pl.DataFrame(), pl.Series(dtype=pl.UInt32))
    return _delimited(table, text) if ending in ("csv", "tsv") else _json_lines(text)


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise BundleError(
            f"it has {rows:,} rows of {columns:,} columns; the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )


def _named(frame: pl.DataFrame, lines: pl.Series, unit: str = "line") -> Sheet:
    """A sheet from a frame with names of its own. Nested objects become columns with dotted names."""
    header, columns = [], []
    pending = [(column.name, column) for column in reversed(frame.get_columns())]
    while pending:
        name, column = pending.pop()
        if column.dtype == pl.Struct:
            prefix = "" if name in ("labels", "tags", "attributes") else f"{name}."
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


def _parquet(path: Path) -> Sheet:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    _check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = scan.collect()
    return _named(frame, _line_numbers(frame.height), "row")


def _json_lines(text: str) -> Sheet:
    lines = pl.Series([text]).str.split("\n")[0].str.strip_chars()
    rows = pl.DataFrame({"text": lines, LINE: _line_numbers(len(lines))}).filter(pl.col("text") != "")
    if text[:1000].lstrip().startswith("[") and text[-1000:].rstrip().endswith("]"):
        frame = pl.read_json(text.encode(), infer_schema_length=None)
        return _named(frame, _line_numbers(frame.height), "row")
    if (whole := _objects(text)) is not None and whole.height == rows.height:
        return _named(whole, rows[LINE])

    # Python writes NaN and Infinity, which are not JSON.
    mended = pl.col("text").str.strip_chars_end(",").str.replace_all(r'(": ?)(?:NaN|-?Infinity)([,}])', "${1}null${2}")
    rows = rows.with_columns(mended)
    account = Sheet([], pl.DataFrame())
    broken = ~rows["text"].str.starts_with("{") | rows["text"].str.json_path_match("$").is_null()
    rows = account.drop(rows, broken, "that is not one JSON object on one line")
    objects = _objects(rows["text"].str.join("\n").item())
    sheet = _named(_key_by_key(rows["text"]) if objects is None else objects, rows[LINE])
    sheet.losses = account.losses
    return sheet


def _objects(text: str) -> pl.DataFrame | None:
    try:
        return pl.read_ndjson(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return None


def _key_by_key(lines: pl.Series) -> pl.DataFrame:
    """For files in which one key holds text on one line and an object on another."""
    keys = lines.str.extract_all(r'"[\w@. -]{1,64}"\s*:').explode().drop_nulls().str.extract('"(.*)"').rename("key")
    common = keys.value_counts().sort("count", "key", descending=[True, False])["key"].head(MAX_JSON_KEYS)
    columns = (json_field(lines, key).rename(key) for key in common)
    return pl.DataFrame([column for column in columns if column.count()])


def _delimited(table: str, text: str) -> Sheet:
    separator, header, header_line = _find_header(table, text)
    _check_size(text.count("\n"), len(header))
    names = [str(place) for place in range(len(header) + 1)]  # one more, to catch rows that are too long
    cells = _cells(text, separator, names, header_line)

    lines = _line_numbers(cells.height, header_line + 1)
    if text.count("\n") > header_line + cells.height:  # some cells span lines
        inner = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
        lines = (lines + inner.cum_sum() - inner).rename(LINE)
        cells = cells.with_columns(pl.all().str.replace_all("\r\n", "\n", literal=True))
    # Blank rows, and the header again where exports were joined, carry nothing.
    lead = next(place for place, name in enumerate(header) if name)
    first = pl.col(str(lead)).str.strip_chars("\ufeff ").fill_null("")
    cells = cells.with_columns(lines)
    doubtful = cells.filter(first.is_in(["", header[lead]]))
    blank = pl.all_horizontal(pl.col(names).str.strip_chars().fill_null("") == "")
    again = pl.all_horizontal(
        pl.col(names[place]).str.contains(name, literal=True) for place, name in enumerate(header[:9]) if name
    )
    if doubtful.height:
        cells = cells.filter(~pl.col(LINE).is_in(doubtful.filter(blank | again)[LINE].implode()))

    sheet = Sheet(header, cells, decimal_point=separator != ";")
    too_long = cells[names[-1]].str.strip_chars().fill_null("") != ""
    sheet.cells = sheet.drop(cells, too_long, f"with more cells than the header; quote text that holds {separator!r}")
    return sheet


def _find_header(table: str, text: str) -> tuple[str, list[str], int]:
    """The separator, the names and their line: the reading of the first lines that gives the most known columns."""
    readings = []
    head = text[: MAX_COLUMNS * 200].split("\n", TITLE_LINES)[:TITLE_LINES]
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
    joined: list[str] = []
    for name in names:
        if joined and re.search(r'="[^{}]*$', joined[-1]) and "{" in joined[-1]:
            joined[-1] += "," + name
        else:
            joined.append(name)
    return joined


def _cells(text: str, separator: str, names: list[str], skipped: int) -> pl.DataFrame:
    start = 0
    for _ in range(skipped):
        start = text.find("\n", start) + 1 or len(text)

    def parse(body: str) -> pl.DataFrame:
        return pl.read_csv(
            body.encode(),
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(names, pl.String),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )

    if not re.search(re.escape(separator) + ' +"', text[start : start + 10_000]):
        with suppress(pl.exceptions.ComputeError):
            return parse(text[start:])
    # Stray quotes, a space before a quote, a file cut short: Python's reader is slower, and accepts them.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    mended = io.StringIO()
    rows = csv.reader(io.StringIO(text[start:], newline=""), delimiter=separator, skipinitialspace=True)
    csv.writer(mended, delimiter=separator, lineterminator="\n").writerows(rows)
    return parse(mended.getvalue())
