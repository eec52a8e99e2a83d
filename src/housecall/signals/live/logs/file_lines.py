"""A block of a log file's text into rows, in whichever format it is."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from housecall.signals.live.logs import trouble
from housecall.signals.live.logs.file_names import LogFile
from housecall.signals.live.logs.lines import with_logfmt
from housecall.signals.log_lines import CONTINUATION, json_values, parse_lines

MOSTLY = 0.5  # of the lines. A key `service` on fewer of them names a service that is called, not the writer
SYSLOG_SHARE = 0.9

_KEYS = {
    "service": ("service.name", "service_name", "serviceName", "service", "app", "application"),
    "instance": ("instance", "pod", "hostname", "host.name"),
    "version": ("service.version", "version"),
}
_CRI = r"^[0-9]{4}-[^ ]+ std(?:out|err) [FP](?: |$)"
_MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTHS = {name: str(number) for number, name in enumerate(_MONTH_NAMES, 1)}
_CLOCK = r"(?<clock>[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)"
_NAMED_DAY = rf"(?<month>{'|'.join(_MONTHS)}) +(?<day>[0-9]{{1,2}}) {_CLOCK}"
# Times that other logs do not write: syslog's, Apache's, and klog's, whose mark must stay for its level.
_ODD_TIMES = (
    (rf"^(?:<[0-9]+>)?{_NAMED_DAY}(?<year>) ", False),
    (rf"^\[[A-Z][a-z]{{2}} {_NAMED_DAY} (?<year>[0-9]{{4}})\] ", False),
    (rf"^[IWEF](?<month>[01][0-9])(?<day>[0-3][0-9]) {_CLOCK}(?<year>) ", True),
)
_RFC_5424 = r"^<[0-9]+>1 ([^ ]+) ([^ ]+) ([^ ]+) [^ ]+ [^ ]+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+) ?\x{feff}?"
_SYSLOG = r"^(?<host>[A-Za-z0-9][A-Za-z0-9_.-]*) (?<program>[A-Za-z0-9_./@()-]+)(?:\[[0-9]+\])?: "
_SEVERITIES = dict(enumerate(["fatal", "fatal", "fatal", "error", "warn", "info", "info", "debug"]))


@dataclass(frozen=True)
class Dialect:
    zone: str
    near: datetime  # a time written without a year is in the one that puts it nearest to this
    service: str | None = None
    service_field: str | None = None


def read_block(text: str, file: LogFile, dialect: Dialect) -> pl.DataFrame:
    """One row for each record. `at` is null for those before the first line that has a time."""
    lines = _dated(text, dialect)
    keys = _KEYS | ({"service": (dialect.service_field,)} if dialect.service_field else {})
    own = json_values(lines["message"].str.replace(_CRI, ""), keys)
    rows = lines.with_columns(values.alias(f"own {name}") for name, values in own.items())
    rows = _joined(with_logfmt(_from_syslog(parse_lines(rows, dialect.zone))))

    written = pl.col("own service").replace("", None)
    written = pl.when(~written.str.starts_with("{")).then(written)
    if not dialect.service_field:
        dated = pl.col("time").is_not_null().sum()
        written = pl.when((written.count() >= MOSTLY * dated) & (file.namespace is None)).then(written)
    # A line that is not JSON, such as a crash's, is from whoever wrote the one before it.
    service = pl.coalesce(
        pl.lit(dialect.service, pl.String), written.forward_fill().backward_fill(), pl.lit(file.service)
    )
    level = pl.coalesce("level", "severity")
    return rows.select(
        "message",
        "trace_id",
        "span_id",
        at=pl.col("time").forward_fill().dt.epoch("us") * 1000,
        service=service,
        level=level,
        instance=pl.coalesce("instance", "own instance", pl.lit(file.instance, pl.String)),
        container=pl.lit(file.container, pl.String),
        version="own version",
        trouble=level.is_in(["warn", "error", "fatal"]).fill_null(False)
        | pl.col("message").str.contains(trouble.PATTERN),
    )


def times_in(text: str, dialect: Dialect) -> pl.Series:
    """In nanoseconds, of the lines that have one."""
    return parse_lines(_dated(text, dialect), dialect.zone)["time"].drop_nulls().dt.epoch("us") * 1000


def _dated(text: str, dialect: Dialect) -> pl.DataFrame:
    """The lines, with every time in a form that `parse_lines` reads."""
    raw = text.replace("\0", "").replace("\r\n", "\n")  # rotating a log in place pads it with zeros
    lines = pl.Series("message", raw.split("\n" if "\n" in raw else "\r"), pl.String).str.strip_prefix("\ufeff")
    line = pl.col("message")
    rows = _whole_lines(_from_docker(lines).to_frame()).with_columns(
        stamped=line.str.contains(_CRI), severity=pl.lit(None, pl.String)
    )
    if lines.str.starts_with("<").any():
        priority = line.str.extract("^<([0-9]{1,3})>").cast(pl.Int32) % 8
        rows = rows.with_columns(
            line.str.replace(_RFC_5424, "${1} ${2} ${3}[0]: "),
            severity=priority.replace_strict(_SEVERITIES, default=None),
        )
    for pattern, stays in _ODD_TIMES:
        if rows["message"].str.contains(pattern).any():
            rest = line if stays else line.str.replace(pattern, "")
            rows = rows.with_columns(pl.coalesce(_full_time(pattern, dialect.near) + " " + rest, line).alias("message"))
    return rows


def _full_time(pattern: str, near: datetime) -> pl.Expr:
    part = pl.col("message").str.extract_groups(pattern).struct
    month = part["month"].replace(_MONTHS).cast(pl.Int32)
    nearest = near.year + (month < near.month - 6).cast(pl.Int32) - (month > near.month + 6).cast(pl.Int32)
    year = pl.coalesce(part["year"].cast(pl.Int32, strict=False), nearest)
    return pl.format("{}-{}-{} {}", year, month.cast(pl.String).str.zfill(2), part["day"].str.zfill(2), part["clock"])


def _from_docker(lines: pl.Series) -> pl.Series:
    """Docker's JSON in the form that other runtimes write."""
    if not lines.str.starts_with('{"log":').any():
        return lines
    parts = pl.DataFrame([lines, *json_values(lines, {key: (key,) for key in ("log", "stream", "time")}).values()])
    mark = pl.when(pl.col("log").str.ends_with("\n")).then(pl.lit("F")).otherwise(pl.lit("P"))
    line = pl.format("{} {} {} {}", "time", "stream", mark, pl.col("log").str.strip_suffix("\n"))
    return parts.select(pl.coalesce(line, "message").alias("message")).to_series()


def _whole_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """A runtime splits a long line, and marks each piece but the last with P."""
    line = pl.col("message")
    goes_on = line.str.contains(r"^[0-9]{4}-[^ ]+ std(?:out|err) P ")
    if not lines.select(goes_on.any()).item():
        return lines
    lines = lines.with_columns(stream=line.str.extract("^[^ ]+ (std(?:out|err)) "))
    lines = lines.with_columns(follows=goes_on.shift(fill_value=False).over("stream"))
    return (
        lines.with_columns(
            pl.when("follows").then(line.str.replace(_CRI, "")).otherwise(line),
            whole=(~pl.col("follows")).cum_sum().over("stream"),
        )
        .group_by("stream", "whole", maintain_order=True)
        .agg(line.str.join(""))
        .select(line)
    )


def _from_syslog(rows: pl.DataFrame) -> pl.DataFrame:
    """`host program[1]: text`. Since `INFO main: text` looks alike, nearly every line must fit, and one have a pid."""
    dated = rows.filter(pl.col("time").is_not_null())["message"]
    if not dated.str.contains(r"^[^ ]+ [^ \[]+\[[0-9]+\]: |^[^ ]+ kernel: ").any():
        return rows
    fitting = dated.str.contains(_SYSLOG) & ~dated.str.contains("^(?i:trace|debug|info|warn|warning|error|fatal) ")
    if fitting.sum() < SYSLOG_SHARE * len(dated):
        return rows
    part = pl.col("message").str.extract_groups(_SYSLOG).struct
    program = part["program"].str.strip_chars("()").str.split("/").list.eval(pl.element().filter(pl.element() != ""))
    is_path = part["program"].str.starts_with("/")  # otherwise as in postfix/smtpd
    tagged = rows.with_columns(
        pl.col("message").str.replace(_SYSLOG, ""),
        pl.when(is_path).then(program.list.last()).otherwise(program.list.first()).alias("own service"),
        part["host"].alias("own instance"),
        written="time",
    )
    return parse_lines(tagged).with_columns(time="written")


def _joined(rows: pl.DataFrame) -> pl.DataFrame:
    """A stack trace's frames belong to the line above them."""
    text = pl.col("message")
    follows = text.str.contains(CONTINUATION) & (pl.col("time").is_null() | pl.col("stamped"))
    if not rows.select(follows.any()).item():
        return rows
    records = rows.group_by((~follows).cum_sum().alias("record"), maintain_order=True)
    return records.agg(text.str.join("\n"), pl.exclude("message").first())
