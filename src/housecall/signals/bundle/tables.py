"""Logs, spans, changes and topology from their sheets."""

import polars as pl

from housecall.core.errors import BundleError
from housecall.core.phrases import counted
from housecall.core.tables import CHANGES, CITATIONS, LOGS, SPANS, TOPOLOGY
from housecall.signals.bundle.columns import plain
from housecall.signals.bundle.fields import Fields, as_label, as_text
from housecall.signals.bundle.quantities import unit_in_name
from housecall.signals.bundle.sheets import Sheet, quoted
from housecall.signals.log_lines import STATUS_KEYS, levels, strip_ansi, with_status

# OpenTelemetry's code 2, HTTP 5xx, and the gRPC codes that blame the server.
_FAILED = (
    r"^(?:status_?code[_.])?(?:error|err|fail|failed|failure|fault|true|2|(?:http ?)?5(?:[0-9]{2}|xx)(?: .*)?"
    r"|internal|internal_error|unavailable|deadline_exceeded|data_loss|unimplemented|timeout)$"
)
_MORE_STATUS = {"statuscode", "httpstatus", "httpstatuscode", "httpresponsestatuscode", "otelstatuscode"}
_HTTP_STATUS = set(map(plain, STATUS_KEYS))
_ERROR_FLAGS = {"error", "iserror", "haserror", "failed"}
_NO_PARENT = r"^(?:0+|-1|(?i:root|none|nil))$"
_DAY_MS = 86_400_000
MAX_SPAN_MS = 30 * _DAY_MS  # anything longer is an unset end time or an overflow


def logs_table(sheet: Sheet) -> pl.DataFrame:
    fields = Fields("logs", sheet)
    fields.require("message")
    fields.read_time("time", optional=True)
    if "time" not in fields.places:
        sheet.losses.append("it has no time column, so its lines cannot be placed before or after the onset")
    fields.read_service()
    fields.read_text("level", "instance", "trace_id", "span_id", "container", "run")
    fields.add(strip_ansi(as_text(fields.cells("message")).fill_null("")))
    rows = fields.rows
    fields.add(levels(rows["level"], rows["message"]).rename("level"))
    statuses = [as_label(rows[key]) for key, name in fields.others().items() if plain(name) in _HTTP_STATUS]
    if statuses and not sheet.packed:  # a packed table's messages have theirs already
        fields.rows = with_status(fields.rows, pl.select(pl.coalesce(statuses)).to_series())
    # Exporters name the container on every line. Where a service has only one, it is the main one.
    if rows["container"].count():
        container = pl.col("container")
        main = (container == pl.col("service")) | (container.n_unique().over("service") == 1)
        if "run" not in fields.places:
            fields.rows = fields.rows.with_columns(pl.when(~main).then(container).alias("container"))
    fields.add(rows["run"].set(rows["run"] != "previous", None))
    return fields.table(LOGS)


def spans_table(sheet: Sheet) -> pl.DataFrame:
    fields = Fields("spans", sheet)
    fields.require("trace_id", "span_id", "start")
    fields.read_time("start", drop_strays=True)
    fields.read_service()
    fields.read_text("trace_id", "span_id", required=True)
    fields.read_text("parent_id", "operation", "instance")
    if "parent_id" not in fields.places:
        sheet.losses.append("it has no parent_id column, so calls between services cannot be seen")
    parents = fields.rows["parent_id"]
    fields.add(parents.set(parents.str.contains(_NO_PARENT), None), fields.rows["operation"].fill_null(""))
    fields.add(_statuses(fields))
    _read_durations(fields)
    _drop_duplicates(fields)
    return fields.table(SPANS)


def changes_table(sheet: Sheet) -> pl.DataFrame:
    fields = Fields("changes", sheet)
    fields.require("time")
    fields.read_time("time")
    fields.read_service()
    fields.read_text("kind", "description")
    fields.add(fields.rows["kind"].fill_null("change"), fields.rows["description"].fill_null(""))
    return fields.table(CHANGES)


def topology_table(sheet: Sheet) -> pl.DataFrame:
    fields = Fields("topology", sheet)
    fields.require("caller", "callee")
    fields.read_text("caller", "callee", required=True)
    return fields.table(TOPOLOGY).unique(maintain_order=True)


def citations_table(sheet: Sheet) -> pl.DataFrame:
    fields = Fields("citations", sheet)
    fields.require("source", "query")
    fields.read_text("source", "query", required=True)
    fields.read_text("service", "metric", "link")
    return fields.table(CITATIONS)


def _statuses(fields: Fields) -> pl.Series:
    columns = [(fields.cells("status"), False)] + [
        (fields.rows[key], plain(name) in _ERROR_FLAGS)
        for key, name in fields.others().items()
        if plain(name) in _MORE_STATUS | _ERROR_FLAGS
    ]
    failed = pl.lit(False)
    for cells, is_flag in columns:
        texts = as_label(cells)
        spellings = texts.unique().drop_nulls()
        lowered = spellings.str.to_lowercase()
        bad = ~lowered.is_in(["false", "0", "no", "n", "f", "ok"]) if is_flag else lowered.str.contains(_FAILED)
        failed |= texts.is_in(spellings.filter(bad).implode()).fill_null(False)
    return pl.select(status=pl.when(failed).then(pl.lit("error")).otherwise(pl.lit("ok"))).to_series()


def _read_durations(fields: Fields) -> None:
    cells = fields.cells("duration_ms")
    unit = unit_in_name(fields.title("duration_ms"), "time") if "duration_ms" in fields.places else None
    if unit is None and "duration_ms" in fields.places and plain(fields.title("duration_ms")).endswith("ms"):
        unit = 1e-3
    if unit or ("duration_ms" in fields.places and as_text(cells.head(20)).str.contains(r"s\s*$").any()):
        name = fields.title("duration_ms")
        durations = fields.numbers(cells, pl.repeat(name, len(cells), eager=True)) * ((unit or 1e-3) / 1e-3)
    elif "end" in fields.places:
        fields.read_time("end")
        cells = fields.rows["end"]
        durations = (cells - fields.rows["start"]).dt.total_microseconds() / 1000
    else:
        fields.require("duration_ms")
        raise BundleError(
            f"the column {quoted(fields.title('duration_ms'))} has no unit, and tracers differ a thousandfold; "
            "name it duration_ms, duration_us, duration_ns or duration_s"
        )
    fields.add(durations.rename("duration_ms"))
    fields.drop(~durations.is_between(0, MAX_SPAN_MS).fill_null(False), "whose duration is unreadable or absurd", cells)


def _drop_duplicates(fields: Fields) -> None:
    key = pl.struct("trace_id", "span_id")
    # Hashes find the few candidates far faster than comparing every pair of strings.
    hashes = fields.rows["trace_id"].hash(1) ^ fields.rows["span_id"].hash(2)
    if hashes.n_unique() == len(hashes):
        return
    places = hashes.is_duplicated().arg_true()
    twins = fields.rows[places].select(
        repeat=~key.is_first_distinct(), copy=~pl.struct(SPANS.names()).is_first_distinct()
    )
    nothing = pl.repeat(False, len(hashes), eager=True)
    copies = nothing.clone().scatter(places, twins["copy"])
    clashes = nothing.clone().scatter(places, twins["repeat"]).filter(~copies)
    if copies.any():
        fields.sheet.notes.append(f"{counted(int(copies.sum()), 'exact duplicate')} dropped")
        fields.rows = fields.rows.filter(~copies)
    fields.drop(clashes, "whose trace and span ids were already used")
