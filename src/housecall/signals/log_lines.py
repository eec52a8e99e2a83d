"""Raw log lines into rows: the time, the level and the text that is worth reading."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from housecall.core.tables import LOGS, engine_for
from housecall.signals.timestamps import parse_times, plausible

# Room for a long stack trace. Its end is kept too, because that is where the innermost cause stands.
MESSAGE_LIMIT = 16_000
MESSAGE_TAIL = 4_000
CUT = " [...cut...] "

_LEVELS = {
    spelling: level
    for level, spellings in {
        "debug": "debug dbg dbug trace trce verbose fine finer finest d",
        "info": "info inf information informational notice note system log i",
        "warn": "warn warning wrn w",
        "error": "error err eror erro fail severe e",
        "fatal": "fatal ftl fata crit critical panic dpanic alert emerg emergency f",
    }.items()
    for spelling in spellings.split()
}
TROUBLE_SPELLINGS = tuple(spelling for spelling, level in _LEVELS.items() if level not in ("debug", "info"))
PINO_LEVELS = {"10": "debug", "20": "debug", "30": "info", "40": "warn", "50": "error", "60": "fatal"}

# A level stands in a line's head. Further in, the same word is part of what is being said.
_HEAD = 100
_WORD = "(?:trace|debug|info|notice|note|warn|warning|error|err|severe|fatal|crit|critical|panic|emerg)"
_LEVEL_MARK = (
    r"(?-u)(?:^|[ \t\[(|:-])(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|FATAL|CRITICAL|PANIC|DBG|INF|WRN|ERR)"
    r"(?:[ \t\])|:\[]|(?u:\xa0)|$)"
    rf"|[\[<\t](?i:{_WORD}) *[\]>\t]"
    rf'|(?:level|lvl|severity)"?[=:] ?"?(?i:{_WORD})\b'
    rf"|^(?i:{_WORD}|fail|dbug|trce)(?:[:\t]| error:)"
    r"|^[IWEF][0-9]{4} "
)
CONTINUATION = r"^(?:[ \t]|at [^ ]+\(|Caused by: |\.\.\. [0-9]+ )"
_ANSI = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-9A-B])?"

# As the container runtime or `kubectl logs --prefix --timestamps` puts it before the program's own text.
_POD_PREFIX = r"^\[pod/([^/\]]+)/[^\]]+\] "
_RUNTIME_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(?:Z|[+-][0-9:]+)(?: (?:stdout|stderr) [FP])?(?: |$)"
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z| ?[+-][0-9]{2}:?[0-9]{2}| UTC| GMT)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_OWN_TIME = rf"(?:[0-9]{{4}}[-/][0-9]{{2}}[-/][0-9]{{2}}[T ]|[0-9]{{1,2}}[-/ ]{_MONTH}[-/ ][0-9]{{4}}[: ]){_CLOCK}"
# What may stand before a line's own time. A date anywhere else is part of what the line says.
_BEFORE_TIME = (
    r"^(?:\[?(?:[A-Z]{1,8}|info|warn|error|debug)\]?[ :,]+|[0-9]+:[A-Z] "
    r"|[^ ]+ [^ ]+ [^ ]+ \[|(?:[a-z]+=[^ ]+ )*(?:time|ts|t|timestamp)=\x22?)?\[?"
)

STATUS_KEYS = (
    *("status", "status_code", "statusCode", "StatusCode", "http_status", "response_code", "DownstreamStatus"),
    *("http.status_code", "http.response.status_code", "res.statusCode", "httpRequest.status"),
)
_JSON_KEYS = {
    "time": ("time", "timestamp", "@timestamp", "ts", "Timestamp", "asctime", "@t", "t.$date", "instant.epochSecond"),
    "level": ("level", "severity", "levelname", "log.level", "lvl", "severity_text", "LogLevel", "Level", "@l", "s"),
    "message": ("message", "msg", "Message", "event", "log", "body", "@m", "@mt"),
    "status": STATUS_KEYS,
    "trace_id": ("trace_id", "traceId", "traceID", "trace.id", "TraceId"),
    "span_id": ("span_id", "spanId", "spanID", "span.id", "SpanId"),
}
_SAMPLE_LINES = 20
_ERROR_KEYS = (
    *("error", "err", "error.message", "errorMessage", "exception", "Exception", "@x", "thrown", "cause", "reason"),
    *("exc_info", "stack", "stacktrace", "stack_trace", "error.stack_trace"),
)


def read_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """Turn `message` (one raw line), `service`, `container` and `run` into a logs table. Blank lines are dropped."""
    rows = parse_lines(lines).with_columns(pl.col("time").forward_fill().over("service", "container", "run"))
    return rows.select(LOGS.names())


def parse_lines(lines: pl.DataFrame, zone: str = "UTC") -> pl.DataFrame:
    """Tidy `message`, and add what each line itself says of its time, level, instance and trace. Other columns stay.

    `zone` is that of times written without an offset.
    """
    text = pl.col("message")
    rows = (
        lines.with_columns(strip_ansi(lines["message"]).str.strip_chars_end())
        .with_columns(text.str.replace(_POD_PREFIX, ""), instance=text.str.extract(_POD_PREFIX))
        .with_columns(
            text.str.replace(_RUNTIME_TIME, ""),
            stamp=pl.when(text.str.contains(_RUNTIME_TIME)).then(text.str.splitn(" ", 2).struct[0]),
        )
        .filter(text != "")
    )
    fields = _json_fields(rows["message"])
    head = pl.when(pl.col("stamp").is_null()).then(text.str.head(_HEAD))
    own_time = head.str.extract(_BEFORE_TIME + _OWN_TIME, 0).str.extract(_OWN_TIME + "$", 0)  # groups are far slower
    # Only an epoch or a year-first date is taken from JSON: nothing in a log could settle 01/02/2024.
    json_time = pl.when(fields["time"].str.contains("^[0-9]{4}[-/]|^[0-9]{10}")).then(fields["time"])
    times = _in_zone(rows.select(pl.coalesce("stamp", json_time, own_time)).to_series(), zone)
    rows = rows.with_columns(
        pl.coalesce(fields["message"], text.str.replace(rf"^(?:\[{_OWN_TIME}\]|{_OWN_TIME})[ \t]+", "")),
        fields["trace_id"],
        fields["span_id"],
        time=pl.when(plausible(times)).then(times),
    )
    stated = fields["level"].replace(PINO_LEVELS)
    rows = rows.with_columns(level=levels(stated, rows["message"]))
    return with_status(rows, fields["status"], shown=fields["message"].is_null()).drop("stamp")


def with_status(logs: pl.DataFrame, statuses: pl.Series, shown: pl.Series | bool = False) -> pl.DataFrame:
    """Add each HTTP status to its message, unless it is `shown` there. A 5xx with no level is an error."""
    if not statuses.count():
        return logs
    status = pl.when(statuses.str.contains("^[1-5][0-9]{2}$")).then(statuses)
    return logs.with_columns(
        pl.col("level").fill_null(pl.when(status.str.starts_with("5")).then(pl.lit("error"))),
        pl.concat_str("message", pl.when(~pl.lit(shown)).then("status=" + status), separator=" ", ignore_nulls=True),
    )


def levels(stated: pl.Series, messages: pl.Series) -> pl.Series:
    """The stated level in Housecall's five words, or else the one that the line shows."""
    spellings = stated.unique().drop_nulls()
    known = _translate(stated, spellings, spellings.str.strip_chars())
    if not known.has_nulls():
        return known
    text = pl.first()
    mark = text.str.head(_HEAD).str.extract(_LEVEL_MARK, 0)
    marking = messages.to_frame().lazy().select(pl.when(~text.str.contains(CONTINUATION)).then(mark))
    marks = marking.collect(engine=engine_for(len(messages)))
    distinct = marks.to_series().unique().drop_nulls()
    words = distinct.str.replace("^(?:level|lvl|severity)", "").str.extract("[A-Za-z]+", 0)
    return known.fill_null(_translate(marks.to_series(), distinct, words))


def strip_ansi(messages: pl.Series) -> pl.Series:
    return messages.str.replace_all(_ANSI, "") if messages.str.contains("\x1b", literal=True).any() else messages


def cut_long(messages: pl.Series) -> tuple[pl.Series, int]:
    """Cut the middle out of overlong messages, and count them. Redact first: a cut can split a credential."""
    rows = (messages.str.len_bytes() > MESSAGE_LIMIT).arg_true()
    rows = rows.filter(messages.gather(rows).str.len_chars() > MESSAGE_LIMIT)
    if rows.is_empty():
        return messages, 0
    long = messages.gather(rows)
    short = long.str.head(MESSAGE_LIMIT - MESSAGE_TAIL - len(CUT)) + CUT + long.str.tail(MESSAGE_TAIL)
    return messages.clone().scatter(rows, short), len(rows)


def json_field(lines: pl.Series, key: str) -> pl.Series:
    """One key's value in each JSON line, as text. A dotted key may also be a path."""
    found = lines.str.json_path_match(f"$['{key}']")
    if "." in key:
        found = found.fill_null(lines.str.json_path_match("$" + "".join(f"['{part}']" for part in key.split("."))))
    return found


def json_values(lines: pl.Series, keys: Mapping[str, Sequence[str]]) -> dict[str, pl.Series]:
    """For each name, the value of the first of its keys that a line has. Null for lines that are not JSON."""
    rows = lines.str.starts_with("{").arg_true()
    objects = lines.gather(rows)
    mentioned = _mentioned(objects, [key for each in keys.values() for key in each])
    parsed = _parse_at_once(objects, sorted(mentioned))
    found = {name: _first_of(objects, [key for key in each if key in mentioned], parsed) for name, each in keys.items()}
    return {name: _nulls(len(lines)).scatter(rows, values).rename(name) for name, values in found.items()}


def _in_zone(written: pl.Series, zone: str) -> pl.Series:
    times = parse_times(written)
    if zone == "UTC":
        return times
    local = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.convert_time_zone("UTC")
    return local.zip_with(written.str.contains(r"[T :][0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?$").fill_null(False), times)


def _translate(column: pl.Series, distinct: pl.Series, words: pl.Series) -> pl.Series:
    meanings = words.str.to_lowercase().replace_strict(_LEVELS, default=None, return_dtype=pl.String)
    return column.replace_strict(distinct, meanings, default=None, return_dtype=pl.String)


def _json_fields(lines: pl.Series) -> dict[str, pl.Series]:
    rows = lines.str.starts_with("{").arg_true()
    objects = lines.gather(rows)
    mentioned = _mentioned(objects, [key for keys in (*_JSON_KEYS.values(), _ERROR_KEYS) for key in keys])
    parsed = _parse_at_once(objects, [key for keys in _JSON_KEYS.values() for key in keys if key in mentioned])
    found = {
        role: _first_of(objects, [key for key in keys if key in mentioned], parsed) for role, keys in _JSON_KEYS.items()
    }
    errors = [
        key + "=" + _first_of(objects, [key], {}).replace(["", "{}"], None) for key in _ERROR_KEYS if key in mentioned
    ]
    message = found["message"].str.strip_chars_end().replace("", None)
    joined = pl.concat_str([pl.lit(part) for part in (message, *errors)], separator=" ", ignore_nulls=True)
    found["message"] = pl.select(pl.when(message.is_not_null()).then(joined)).to_series()
    return {role: _nulls(len(lines)).scatter(rows, values).rename(role) for role, values in found.items()}


def _mentioned(objects: pl.Series, keys: Sequence[str]) -> set[str]:
    """The keys whose every part is in some line. Lines mostly share their keys, so a sample names most of them."""
    sample = objects.head(_SAMPLE_LINES).str.join("").item()
    parts = {part for key in keys for part in key.split(".")}
    seen = {part for part in parts if re.search(_as_key(part), sample)}
    if unseen := parts - seen:
        others = objects.filter(objects.str.contains(_as_key(*unseen)))
        seen |= {part for part in unseen if len(others) and others.str.contains(_as_key(part)).any()}
    return {key for key in keys if seen.issuperset(key.split("."))}


def _as_key(*parts: str) -> str:
    return '[".](?:{})[".]'.format("|".join(map(re.escape, sorted(parts))))


def _parse_at_once(objects: pl.Series, keys: Sequence[str]) -> dict[str, pl.Series]:
    """The top-level keys, in one pass. Nothing, if a line is broken."""
    schema = {key: pl.String for key in keys if "." not in key}
    if not schema:
        return {}
    try:
        parsed = pl.read_ndjson(objects.str.join("\n").item().encode(), schema=schema)
    except pl.exceptions.PolarsError:
        return {}
    return parsed.to_dict() if parsed.height == len(objects) else {}


def _first_of(objects: pl.Series, keys: Sequence[str], parsed: Mapping[str, pl.Series]) -> pl.Series:
    """A key that is not yet `parsed` costs a parse, so a line is parsed only for keys that it mentions."""
    found = _nulls(len(objects))
    for key in keys:
        if not found.has_nulls():
            break
        if key in parsed:
            found = found.fill_null(parsed[key])
            continue
        mentions = objects.str.contains(('"' if "." not in key else "") + key.split(".")[-1] + '"', literal=True)
        if len(rows := (mentions & found.is_null()).arg_true()):
            found = found.scatter(rows, json_field(objects.gather(rows), key))
    return found


def _nulls(count: int) -> pl.Series:
    return pl.Series(dtype=pl.String).extend_constant(None, count)
