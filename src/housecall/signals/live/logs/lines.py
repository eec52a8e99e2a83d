"""From lines as a store holds them to rows of the logs table."""

import re

import polars as pl

from housecall.core.excerpts import EXCERPT
from housecall.core.tables import TIME
from housecall.signals.labels import POD_SUFFIX
from housecall.signals.log_lines import PINO_LEVELS, json_field, levels, parse_lines, with_status

# What a store may know of a line beside its text. `guess` is a level that the store itself inferred.
KNOWN = ("level", "guess", "status", "instance", "container", "trace_id", "span_id", "version", "error")
COLUMNS = ("time", "service", "message", "level", "instance", "trace_id", "span_id", "container", "version", EXCERPT)

_WRAPPERS = {
    "log": r'^\{"log": ?".*"stream": ?"std',
    "_entry": r'^\{.*"_entry":"',
}  # Docker's, and that of Promtail's `pack`
_LOGFMT_TIME = r'^(?:ts|t|time|timestamp)=(?:"[0-9][^"]*"|[0-9][^ ]*) '
_NO_ID = "^0*$"


def service_name(value: str, is_pod: bool = False) -> str:
    """As other sources name it: a job `shop/cart` and a pod `cart-7d9f8c6b5-x2x4z` are both `cart`."""
    name = value.strip().rpartition("/")[2]
    return (re.sub(POD_SUFFIX, "", name) if is_pod else name) or value


def stored_lines(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` has `at`, `service`, `message`, the excerpt, and any of KNOWN, which count for more than the text."""
    absent = [pl.lit(None, pl.String).alias(name) for name in KNOWN if name not in rows.columns]
    rows = rows.with_columns(*absent, unwrapped(rows["message"])).rename({name: f"known {name}" for name in KNOWN})
    text, error = pl.col("message"), pl.col("known error")
    adds = ~text.str.starts_with("{") & ~text.str.contains(error, literal=True) & (error != "")
    rows = rows.with_columns(message=pl.when(adds).then(text + " error=" + error).otherwise(text))
    rows = with_logfmt(parse_lines(rows))
    no_text = pl.repeat("", rows.height, eager=True)
    stated, guessed = (levels(rows[name].replace(PINO_LEVELS), no_text) for name in ("known level", "known guess"))
    # A store that finds no level may call a line "info", which would hide an error that its words show.
    guess = pl.when(guessed.is_in(["warn", "error", "fatal"])).then(guessed)
    ids = [pl.coalesce(f"known {name}", name).alias(name) for name in ("trace_id", "span_id")]
    rows = rows.with_columns(
        *(pl.when(~each.str.contains(_NO_ID)).then(each) for each in ids),
        time=(pl.col("at") // 1000).cast(TIME),
        level=pl.coalesce(stated, "level", guess),
        instance=pl.coalesce("known instance", "instance"),
        container="known container",
        version="known version",
    )
    return with_status(rows, rows["known status"]).select(COLUMNS)


def unwrapped(messages: pl.Series) -> pl.Series:
    """The program's own line, where a collector has put it inside JSON."""
    for key, pattern in _WRAPPERS.items():
        if len(places := messages.str.contains(pattern).arg_true()):
            wrapped = messages.gather(places)
            messages = messages.clone().scatter(places, json_field(wrapped, key).fill_null(wrapped))
    return messages


def with_logfmt(rows: pl.DataFrame) -> pl.DataFrame:
    """Take trace ids from `key=value` pairs, and drop a time that leads them."""
    text = pl.col("message")
    ids = [
        pl.col(f"{kind}_id").fill_null(text.str.extract(rf'\b(?i:{kind}[_.]?id)="?([0-9a-fA-F]{{16,32}})\b'))
        for kind in ("trace", "span")
        if rows["message"].str.contains(rf"(?i-u){kind}[_.]?id=").any()
    ]
    return rows.with_columns(*ids, text.str.replace(_LOGFMT_TIME, ""))
