"""Metrics tables, long or wide."""

from collections.abc import Collection

import polars as pl

from housecall.core.errors import BundleError
from housecall.core.phrases import counted
from housecall.core.redaction import redact
from housecall.core.tables import METRICS
from housecall.signals.bundle.columns import plain
from housecall.signals.bundle.fields import Fields, as_text, label_name
from housecall.signals.bundle.quantities import BLANKS
from housecall.signals.bundle.remarks import without_remarks
from housecall.signals.bundle.series_names import name_series
from housecall.signals.bundle.sheets import Sheet, quoted

_USUAL_LABELS = ("instance", "version", "caller", "callee")
# In a wide table these hold numbers, yet are labels.
_NUMBERED_LABELS = {"code", "status", "statuscode", "le", "quantile", "port", "shard", "partition", "id", "index"}


def metrics_table(sheet: Sheet, services: Collection[str], drop_strays: bool = True) -> pl.DataFrame:
    fields = Fields("metrics", sheet)
    if sheet.header[0] == "" and "time" not in fields.places:  # an index, as pandas writes it
        fields.places["time"] = 0
    fields.require("time")
    fields.read_time("time", drop_strays=drop_strays)
    labels = [name for name in _USUAL_LABELS if name in fields.places]
    fields.read_text(*labels)
    has_service = bool(fields.places.keys() & {"service", "instance"})
    if has_service:
        fields.read_service()
    if "metric" in fields.places:
        fields.require("value")
        fields.read_text("metric", required=True)
        fields.add(fields.cells("value"))
    else:
        _unpivot(fields)
    if fields.rows.is_empty():
        return METRICS.to_frame()
    names = fields.rows["metric"].unique(maintain_order=True).to_list()
    if not has_service or any("{" in name for name in names):
        labels += _split_names(fields, names, services, has_service)

    cells = fields.rows["value"]
    fields.add(fields.numbers(cells, fields.rows["metric"]).rename("value"))
    fields.drop(fields.rows["value"].is_null(), "whose value is not a number", cells)
    gaps = ~fields.rows["value"].is_finite()
    if gaps.any():
        sheet.notes.append(f"{counted(int(gaps.sum()), 'blank, NaN or infinite value')} left as gaps")
        fields.rows = fields.rows.filter(~gaps)
    table = _with_labels(fields.table(METRICS, *labels))
    return (
        table if sheet.packed else without_remarks(table, [each.removeprefix(_LABEL) for each in labels], sheet.notes)
    )


def _unpivot(fields: Fields) -> None:
    """Give each cell of a series' column a row of its own."""
    if "value" in fields.places:
        del fields.places["value"]
    series = {key: name for key, name in fields.others().items() if _is_series(name, fields.rows[key])}
    if not series and fields.rows.height:
        raise BundleError("it has neither `metric` and `value` columns nor a column of numbers for each series")
    if labels := [quoted(name) for key, name in fields.others().items() if key not in series]:
        fields.sheet.notes.append(f"taken as labels and not as series: {', '.join(labels[:5])}")
    wide = fields.rows
    numeric = all(wide.schema[key].is_numeric() for key in series)
    wide = wide.with_columns(wide[key].cast(pl.Float64) if numeric else as_text(wide[key]) for key in series)
    kept = [name for name in wide.columns if name not in series]
    long = wide.unpivot(list(series), index=kept, variable_name="metric", value_name="value")
    fields.rows = long.drop_nulls("value").with_columns(pl.col("metric").replace(series))


def _is_series(name: str, cells: pl.Series) -> bool:
    if plain(name) in _NUMBERED_LABELS or name.startswith(("Unnamed: ", "__index")) or name == "#":
        return False
    if cells.dtype.is_numeric() or "{" in name:
        return True
    sample = as_text(cells.drop_nulls().head(200)).str.strip_chars().str.to_lowercase()
    sample = sample.filter(~sample.is_in(BLANKS))
    numbers = sample.str.contains(r"^[('$€£\u2212+-]?(?:[0-9.,][0-9.,\s']*(?:e[+-]?[0-9]+)?[^0-9]{0,8}|inf.*)$")
    return 2 * numbers.sum() >= len(sample)


def _split_names(fields: Fields, names: list[str], services: Collection[str], has_service: bool) -> list[str]:
    """Replace each series' name by its parts. Returns the label columns that this adds."""
    if has_service:
        names = [name for name in names if "{" in name]
    series = name_series([redact(name) for name in names], services)
    if not has_service:
        first = series[0]
        fields.sheet.notes.append(
            f"{quoted(names[0])} was read as metric {quoted(first['metric'])} of {quoted(first['service'])}"
        )
    added = []
    written = fields.rows["metric"]
    for label in dict.fromkeys(label for parts in series for label in parts):
        column = label if label in ("service", "metric", *_USUAL_LABELS) else _LABEL + label_name(label)
        values = pl.Series([parts.get(label) for parts in series], dtype=pl.String)
        found = written.replace_strict(names, values, default=None, return_dtype=pl.String).rename(column)
        if label == "metric":
            fields.add(found.fill_null(written))
        elif column not in fields.rows.columns:
            fields.add(found)
            added += [] if label == "service" else [column]
    return added


# Keeps a label called `time`, `line` or `0` apart from the columns that are in use meanwhile.
_LABEL = "label:"


def _with_labels(table: pl.DataFrame) -> pl.DataFrame:
    names = {name: name.removeprefix(_LABEL) for name in table.columns if name.startswith(_LABEL)}
    return table.rename({old: f"{new}_label" if new in table.columns else new for old, new in names.items()})
