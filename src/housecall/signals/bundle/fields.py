"""A sheet's cells as typed columns, by what they mean."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import polars as pl

from housecall.core.errors import BundleError
from housecall.core.redaction import redact
from housecall.core.tables import LONG_TABLE, Signals
from housecall.signals.bundle.columns import find_columns, plain
from housecall.signals.bundle.quantities import parse_quantities
from housecall.signals.bundle.sheets import LINE, Sheet, quoted
from housecall.signals.labels import POD_SUFFIX
from housecall.signals.log_lines import strip_ansi
from housecall.signals.timestamps import AmbiguousError, parse_times, plausible, strays

_NO_TEXT = ["", "null", "NULL", "None", "N/A", "n/a", "#N/A", "NaN", "nan", "\\N", "-"]
# Labels that analysis looks up by name.
MEANINGFUL = {"version", "previous", "query", "link", "namespace", "node", "route", "le", "quantile", "incidental"}
_FEW = 200
_TEXT = pl.first()
_UNTIDY = (
    _TEXT.str.starts_with(" ").any()
    | _TEXT.str.ends_with(" ").any()
    | _TEXT.head(1000).str.contains(r"^\s|\s$|[\x00\x1b]").any()  # these come from a tool, so are on every row
    | _TEXT.filter(_TEXT.str.len_bytes() <= max(map(len, _NO_TEXT))).is_in(_NO_TEXT).any()
)


class Fields:
    """The columns of one sheet. `rows` shrinks as bad ones are dropped, and gains each column that has been read."""

    def __init__(self, table: str, sheet: Sheet) -> None:
        self.sheet = sheet
        self.rows = sheet.cells
        self.places = find_columns(table, sheet.header)
        if sheet.packed:  # its labels were told from its columns once already
            fixed = getattr(Signals(), table).columns
            self.places = {name: place for place, name in enumerate(sheet.header) if name in fixed}

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.places]:
            found = ", ".join(quoted(name) for name in self.sheet.header[:8])
            raise BundleError(f"it has no column {' or '.join(missing)}; its header starts with {found}")

    def title(self, column: str) -> str:
        return self.sheet.header[self.places[column]]

    def cells(self, column: str) -> pl.Series:
        if column not in self.places:
            return pl.Series(column, dtype=pl.String).extend_constant(None, self.rows.height)
        return self.rows[str(self.places[column])].rename(column)

    def others(self) -> dict[str, str]:
        """The columns with no fixed meaning: each one's key in `rows`, and its name."""
        taken = set(self.places.values())
        return {str(place): name for place, name in enumerate(self.sheet.header) if name and place not in taken}

    def add(self, *columns: pl.Series) -> None:
        self.rows = self.rows.with_columns(columns)

    def drop(self, bad: pl.Series, why: str, shown: pl.Series | None = None) -> None:
        self.rows = self.sheet.drop(self.rows, bad, why, shown)

    def read_text(self, *columns: str, required: bool = False) -> None:
        for column in columns:
            self.add(as_label(self.cells(column)))
            if required:
                self.drop(self.rows[column].is_null(), f"with no {column}")

    def read_service(self) -> None:
        if "service" not in self.places and "instance" in self.places:
            self.add(as_label(self.cells("instance")).str.replace(POD_SUFFIX, "").rename("service"))
            self.sheet.notes.append(f"services are named after the column {quoted(self.title('instance'))}")
        else:
            self.require("service")
            self.read_text("service")
        self.drop(self.rows["service"].is_null(), "with no service")

    def read_time(self, column: str, *, optional: bool = False, drop_strays: bool = False) -> None:
        cells = self._with_date(self.cells(column))
        if column in self.places and (offset := re.search(r"(?:UTC|GMT) ?([+-][\d:]+)", self.title(column))):
            cells = (
                cells.str.replace(r"(:[0-9.]+(?: ?[APap][Mm])?)$", "${1}" + offset[1])
                if cells.dtype == pl.String
                else cells
            )
        with self.naming_the_line(cells):
            times = parse_times(cells).rename(column)
        self.add(times)
        bad = ~plausible(times)
        if optional and bad.any():
            bad &= as_label(cells).is_not_null()
        self.drop(bad, "whose time is unreadable or absurd", cells)
        if drop_strays:
            self.drop(strays(self.rows[column]), "whose time is days away from all others", self.rows[column])

    def numbers(self, cells: pl.Series, names: pl.Series) -> pl.Series:
        with self.naming_the_line(cells):
            return parse_quantities(
                cells if cells.dtype.is_numeric() else as_text(cells), names, self.sheet.decimal_point
            )

    def table(self, schema: pl.Schema, *extra: str) -> pl.DataFrame:
        """The finished table: the schema's columns, then the labels."""
        labels = {name: self.rows[name] for name in extra}
        for key, name in self.others().items():
            name = label_name(name if self.sheet.packed else _meant(name, self.sheet.header))
            if name not in schema and name not in labels and key in self.rows.columns:
                labels[name] = as_label(self.rows[key]).rename(name)
        return self.rows.select(schema.names()).with_columns(list(labels.values()))

    @contextmanager
    def naming_the_line(self, cells: pl.Series) -> Iterator[None]:
        try:
            yield
        except AmbiguousError as error:
            place = self.sheet.place(self.rows[LINE].filter(as_text(cells) == error.text))
            raise BundleError(f"{place}: {quoted(error.text)} {error}") from None

    def _with_date(self, cells: pl.Series) -> pl.Series:
        """Spreadsheets often keep the date and the time of day apart."""
        key = next((key for key, name in self.others().items() if plain(name) == "date"), None)
        if key is None or not as_text(cells.head(20)).str.contains(r"^\s*[0-9]{1,2}:[0-9]{2}").any():
            return cells
        self.places["date"] = int(key)
        return as_text(self.rows[key]) + " " + as_text(cells)


def _meant(name: str, header: Collection[str]) -> str:
    """A spreadsheet's `Version` is `version`, unless the table has both."""
    alone = plain(name) in MEANINGFUL and sum(plain(each) == plain(name) for each in header) == 1
    return plain(name) if alone else name


def label_name(name: str) -> str:
    """Polars would take `*` and `^...$` for patterns."""
    return redact(name).lstrip("^*") or "_"


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():  # whole numbers turn into floats when a column has gaps
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        return cells.dt.total_nanoseconds().cast(pl.String) + " ns"
    if cells.dtype == pl.Binary:  # text from some writers, identifiers from others
        try:
            return cells.cast(pl.String)
        except pl.exceptions.ComputeError:
            return cells.bin.encode("hex")
    return cells.cast(pl.String)


def _are_few_and_tidy(texts: pl.Series) -> bool:
    """Most labels have a few values, which Python has read before Polars has planned a query."""
    if texts.head(1000).n_unique() > _FEW or len(texts) > LONG_TABLE or len(values := texts.unique()) > _FEW:
        return False
    return not any(
        value in _NO_TEXT or value != value.strip() or "\0" in value or "\x1b" in value
        for value in values.to_list()
        if value is not None
    )


def as_label(cells: pl.Series) -> pl.Series:
    """Trimmed text, and null for the usual ways of writing nothing. Clean columns are not copied."""
    texts = as_text(cells)
    if not texts.count() or _are_few_and_tidy(texts) or not texts.to_frame().select(_UNTIDY).item():
        return texts
    texts = strip_ansi(texts).str.strip_chars("\0").str.strip_chars()
    return texts.set(texts.is_in(_NO_TEXT), None)
