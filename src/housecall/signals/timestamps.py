"""Columns of times, however they were written."""

import polars as pl

from housecall.core.errors import BundleError
from housecall.core.tables import TIME, engine_for
from housecall.core.times import EARLIEST, EPOCH_UNITS, LATEST

# A small group of rows this far from all the others comes from a wrong clock. A week is a usual baseline offset,
# so a group must also be too small to be one.
STRAY_DAYS = 2
STRAY_SHARE = 0.01
STRAY_ROWS = 3  # in a small table, where one row is more than that share

# Spreadsheets count days from 1899-12-30.
_SERIAL_DAYS = (36526, 73051)  # the years 2000 to 2099
_SERIAL_EPOCH = 25569
_DAY_US = 86_400_000_000

_ISO = "%Y-%m-%dT%H:%M:%S%.f%#z"
_DIRECT = (_ISO, "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WRITTEN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/., ]+)(?<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., ]+(?<c>[0-9]{1,4})"
    r"(?:(?:[t:_, -]+| @ | at )(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})"
    r"(?:[:.](?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?"
    r" ?(?<half>[ap])?(?:\.?m\.?)? ?(?:z|utc|gmt)? ?(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?"
    r"(?: \(?[a-z ]+\)?)?)?)?$"
)


def parse_times(column: pl.Series) -> pl.Series:
    """UTC times, and null where there is none. Raises BundleError if day and month cannot be told apart."""
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
    if column.dtype in (pl.Datetime, pl.Date):
        return column.cast(pl.Datetime("us")).dt.replace_time_zone("UTC")
    if column.dtype.is_numeric():
        return _from_numbers(column)
    texts = column.cast(pl.String)
    sample = texts.drop_nulls().head(20)
    direct = next((form for form in _DIRECT if _as(sample, form).is_between(EARLIEST, LATEST).any()), None)
    times = _as(texts, direct) if direct else _from_numbers(_numbers(texts))
    rest = (~plausible(times) & texts.is_not_null()).arg_true()
    if len(rest):
        others = texts.gather(rest)
        distinct = others.unique(maintain_order=True)
        times = times.scatter(rest, others.replace_strict(distinct, _from_any_text(distinct), return_dtype=TIME))
    return times


def plausible(times: pl.Series) -> pl.Series:
    return times.is_between(EARLIEST, LATEST, closed="left").fill_null(False)


def strays(times: pl.Series) -> pl.Series:
    """Mark the few times that lie days away from all the rest."""
    days = times.to_physical() // _DAY_US
    first, last = days.min(), days.max()
    if not (isinstance(first, int) and isinstance(last, int) and last - first > STRAY_DAYS):
        return pl.repeat(False, len(times), eager=True)
    groups = (
        days.drop_nulls()
        .rename("day")
        .value_counts()
        .sort("day")
        .group_by(group=(pl.col("day").diff().fill_null(0) > STRAY_DAYS).cum_sum())
        .agg("day", rows=pl.col("count").sum())
    )
    rows = pl.col("rows")
    small = (rows < STRAY_SHARE * rows.max()) | ((rows <= STRAY_ROWS) & (rows * 10 <= rows.max()))
    return days.is_in([day for group in groups.filter(small)["day"].to_list() for day in group]).fill_null(False)


def _as(texts: pl.Series, form: str) -> pl.Series:
    time = pl.first().str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)
    return texts.to_frame().lazy().select(time).collect(engine=engine_for(len(texts))).to_series()


def _numbers(texts: pl.Series) -> pl.Series:
    whole = texts.cast(pl.Int64, strict=False)
    if whole.null_count() == texts.null_count():
        return whole
    # 1.7E+09 is what a spreadsheet leaves of an epoch: every row then has the same wrong time.
    return texts.cast(pl.Float64, strict=False).set(texts.str.contains(r"^[0-9](\.[0-9]{0,7})?[eE]"), None)


def _from_numbers(numbers: pl.Series) -> pl.Series:
    number = pl.col("n").cast(pl.Float64)
    serial = ((number - _SERIAL_EPOCH) * _DAY_US / 1000).round() * 1000
    micros = pl.coalesce(
        pl.when(number.is_between(*_SERIAL_DAYS).all() & (number != number.floor()).any()).then(serial),
        *(pl.when(number < below).then((number * scale).round()) for below, scale in EPOCH_UNITS),
    )
    micros = pl.when(micros.abs() < 1e17).then(micros).cast(pl.Int64, strict=False)
    if numbers.dtype.is_integer():  # a float cannot hold nanoseconds exactly
        micros = pl.when(number >= 1e17).then(pl.col("n").cast(pl.Int64, strict=False) // 1000).otherwise(micros)
    return numbers.to_frame("n").select(micros.cast(TIME).alias(numbers.name)).to_series()


def _from_any_text(written: pl.Series) -> pl.Series:
    texts = written.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(" '[]")
    basic = r"^(20[0-9]{2})([01][0-9])([0-3][0-9])[t ]?([0-9]{2})([0-9]{2})([0-9]{2})([^0-9]|$)"
    parts = texts.str.replace(basic, "${1}-${2}-${3}t${4}:${5}:${6}${7}").str.extract_groups(_WRITTEN).struct.unnest()
    a, b, c = (pl.col(name).cast(pl.Int32, strict=False) for name in "abc")
    month_names = {name: number for number, name in enumerate(_MONTHS, 1)}
    month_a, month_b = (pl.col(name).str.head(3).replace_strict(month_names, default=None) for name in "ab")

    year_first = pl.col("a").str.contains("^[0-9]{4}$")
    either_order = ~year_first & a.is_not_null() & b.is_not_null() & (pl.col("mark") != ".")
    month_first = month_a.is_not_null() | (either_order & _month_comes_first(parts, either_order, written))
    year = pl.when(year_first).then(a).when(c < 100).then(c + 2000).otherwise(c)
    month = pl.when(month_first).then(pl.coalesce(month_a, a)).otherwise(pl.coalesce(month_b, b))
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)

    hour = pl.col("hour").cast(pl.Int32).fill_null(0)
    hour = (
        pl.when(pl.col("half") == "p").then(hour % 12 + 12).when(pl.col("half") == "a").then(hour % 12).otherwise(hour)
    )
    minute, second, fraction, hours, minutes = (
        pl.col(name).fill_null("00") for name in ("minute", "second", "fraction", "hours", "minutes")
    )
    offset = pl.format("{}{}:{}", pl.col("sign").fill_null("+"), hours.str.zfill(2), minutes)
    iso = pl.format("{}-{}-{}T{}:{}:{}.{}{}", year, month, day, hour, minute, second, fraction.str.head(6), offset)
    epochs = _from_numbers(_numbers(texts.str.replace(r"^([0-9]{5,}),([0-9]+)$", "${1}.${2}")))
    return _as(parts.select(iso).to_series(), _ISO).fill_null(epochs)


def _month_comes_first(parts: pl.DataFrame, either_order: pl.Expr, written: pl.Series) -> bool:
    """Settle 01/02/2024 by the column's other dates, or not at all."""
    dates = parts.with_columns(written=written).filter(either_order).with_columns(pl.col("a", "b").cast(pl.Int32))
    day_first, month_first = (dates["a"] > 12).any(), (dates["b"] > 12).any()
    unclear = dates.filter(pl.col("a") != pl.col("b"))
    if day_first == month_first and unclear.height:
        raise AmbiguousError(
            unclear["written"][0], "could be day/month or month/day; write dates as YYYY-MM-DD (year, month, day)"
        )
    return month_first


class AmbiguousError(BundleError):
    """A cell has two readings, and nothing else in its column says which is meant."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(problem)
        self.text = text
