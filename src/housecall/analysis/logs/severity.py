"""How bad a line is, and whose trouble it tells of."""

import re

import polars as pl

from housecall.core.tables import engine_for

IS_ERROR = pl.col("level").is_in(["error", "fatal"]).fill_null(False)
IS_TROUBLE = pl.col("level").is_in(["warn", "error", "fatal"]).fill_null(False)

_HEAD = 300
_FATAL = r"OutOfMemoryError|(?i-u:out of memory|segmentation fault)|^panic: |^fatal error: "
_ERROR = (
    r"^Traceback \(|[a-z](?:Error|Exception)(?:[: ]|$)"
    r"|(?i-u:no space left|connection refused|timed out|timeout (?:after|calling|while|waiting)|permission denied"
    r"|failed to |unable to |could not |cannot )"
)
_SERVER_ERROR = (
    r'HTTP/[0-9.]+" 5[0-9][0-9] |(?:status|code)"?[=: ]+"?5[0-9][0-9](?-u:\b)'
    r"|(?:GET|POST|PUT|PATCH|DELETE) /[^ ]* 5[0-9][0-9](?-u:\b)"
)
_FRAME = r"^\s+(?:at |File |raise |\.\.\. )"

UNREACHABLE = re.compile(
    r"refused|no such host|unreachable|no route to|unknown ?host|name resolution|failed to connect|no healthy upstream",
    re.IGNORECASE,
)
_OUTWARD = re.compile(
    r"time[d -]*outs?\b|deadline.?exceeded|upstream|bad gateway|connection reset|circuit.?breaker|calling\b|call to\b",
    re.IGNORECASE,
)


def with_levels(logs: pl.DataFrame) -> pl.DataFrame:
    """Tracebacks, access logs and bare prints state no level, but their words show one."""
    text = pl.when(pl.col("level").is_null()).then(pl.col("message").str.head(_HEAD))
    shown = (
        pl.when(pl.col("text").str.contains(_FRAME))
        .then(None)
        .when(pl.col("text").str.contains(_FATAL))
        .then(pl.lit("fatal"))
        .when(pl.col("text").str.contains(_ERROR))
        .then(pl.lit("error"))
    )
    # An access log calls every request "info", whatever the answer was.
    failed = ~IS_TROUBLE & pl.col("message").str.head(_HEAD).str.contains(_SERVER_ERROR)
    level = pl.when("failed").then(pl.lit("error")).otherwise(pl.coalesce("level", shown))
    levels = logs.lazy().select("level", text=text, failed=failed).select(level=level)
    return logs.with_columns(levels.collect(engine=engine_for(logs.height)))


def is_relayed(line: str) -> bool:
    """Whether the line reports a call that failed, and so somebody else's trouble."""
    return bool(UNREACHABLE.search(line) or _OUTWARD.search(line))
