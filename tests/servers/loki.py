"""A stand-in for Loki's read API. It keeps to Loki's defaults and limits, and evaluates the LogQL that Housecall sends.

Anything outside that subset is refused as a parse error, so a query cannot pass unread.
"""

import json
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl

from tests.servers.stand_in import Said, stand_in

SECOND = 10**9
_STRING = r'"(?:[^"\\]|\\.)*"'
_MATCHER = rf"(\w+)\s*(=~|!~|!=|=)\s*({_STRING})"
_LOGS = rf"\{{(?P<matchers>(?:{_MATCHER}(?:,\s*)?)+)\}}(?: \| regexp (?P<parser>{_STRING}) \| (?P<filters>.*))?"
_COUNT = r"sum by \((\w+)\) \(count_over_time\((.*) \[(\d+)ms\]\)\)"
_HISTOGRAM = r"sum by \((\w+)\) \(count_over_time\((.*) \[(\d+)s\]\)\)"


class BadRequestError(Exception):
    pass


def _entries(lines):
    """Each has `at` in nanoseconds, `line`, and labels. A name that starts with + is structured metadata."""
    return pl.DataFrame(lines, infer_schema_length=None) if len(lines) else pl.DataFrame({"at": [0], "line": [""]})[:0]


def _nanoseconds(text):
    return int(text) * SECOND if len(text) <= 10 else int(text)


def _holds(columns, name, operator, literal):
    column = next((pl.col(each) for each in (name, f"+{name}") if each in columns), pl.lit(None, pl.String))
    value, wanted = column.fill_null(""), json.loads(literal)
    same = value.str.contains(f"^(?s:{wanted})$") if "~" in operator else value == wanted
    return ~same if operator.startswith("!") else same


@dataclass
class Loki:
    lines: object
    tenant: str | None = None
    max_entries: int = 5000
    max_series: int = 500
    max_minutes: int = 721 * 60
    interfere: object = lambda asked: None  # may give an answer in Loki's place
    url: str = ""
    asked: list = field(default_factory=list)

    def __post_init__(self):
        self.lines = _entries(self.lines)

    def handle(self, asked):
        if said := self.interfere(asked):
            return said
        if asked.path == "/loki/api/v1/status/buildinfo":
            return {"version": "3.5.0"}
        route = {
            "/loki/api/v1/labels": self._labels,
            "/loki/api/v1/series": self._series,
            "/loki/api/v1/query": self._count,
            "/loki/api/v1/query_range": self._lines,
        }.get(asked.path)
        if route is None:
            return Said("404 page not found\n", 404)
        if self.tenant and "X-Scope-OrgID" not in asked.headers:
            return Said("no org id\n", 401)
        own = not self.tenant or asked.headers["X-Scope-OrgID"] == self.tenant
        try:
            data = route(asked, self.lines if own else self.lines.clear())
        except BadRequestError as error:
            return Said(str(error), 400)
        return {"status": "success", **({"data": data} if data else {})}

    def select(self, logql, rows=None):
        rows = self.lines if rows is None else rows
        if not (query := re.fullmatch(_LOGS, logql)):
            raise BadRequestError("parse error at line 1, col 1: syntax error")
        matchers = re.findall(_MATCHER, query["matchers"])
        if all(pl.select(_holds((), *matcher)).item() for matcher in matchers):
            raise BadRequestError("parse error : queries require at least one regexp or equality matcher")
        indexed = [name for name in rows.columns if not name.startswith("+")]
        rows = rows.filter(_holds(indexed, *matcher) for matcher in matchers)
        if not query["parser"]:
            return rows
        if not re.fullmatch(rf"{_MATCHER}(?: or {_MATCHER})*", query["filters"]):
            raise BadRequestError("parse error at line 1, col 1: syntax error")
        pattern = json.loads(query["parser"])
        (name,) = re.findall(r"\(\?P<(\w+)>", pattern)
        rows = rows.with_columns(pl.col("line").str.extract(pattern, 1).alias(f"+{name}"))
        tests = re.findall(_MATCHER, query["filters"])
        return rows.filter(pl.any_horizontal(_holds(rows.columns, *each) for each in tests))

    def _within(self, rows, start, end):
        if end < start:
            raise BadRequestError("end timestamp must not be before or equal to start time")
        if end - start > self.max_minutes * 60 * SECOND:
            length = f"{(end - start) / SECOND:.0f}s"
            limit = f"{self.max_minutes}m"
            raise BadRequestError(f"the query time range exceeds the limit (query length: {length}, limit: {limit})")
        return rows.filter(pl.col("at").is_between(start, end, closed="left"))

    def _ranged(self, asked, rows):
        end = _nanoseconds(asked.param("end", str(time.time_ns())))
        return self._within(rows, _nanoseconds(asked.param("start", str(end - 3600 * SECOND))), end)

    def _streams(self, rows):
        names = [name for name in rows.columns if name not in ("at", "line") and not name.startswith("+")]
        streams = rows.select(names).unique(maintain_order=True).to_dicts()
        return [{name: value for name, value in each.items() if value} for each in streams]

    def _labels(self, asked, rows):
        return sorted({name for stream in self._streams(self._ranged(asked, rows)) for name in stream})

    def _series(self, asked, rows):
        rows = self._ranged(asked, rows)
        return self._streams(pl.concat([self.select(match, rows) for match in asked.params["match[]"]]))

    def _count(self, asked, rows):
        if not (query := re.fullmatch(_COUNT, asked.param("query"))):
            raise BadRequestError("log queries are not supported as an instant query type")
        at = _nanoseconds(asked.param("time"))
        rows = self.select(query[2], self._within(rows, at - int(query[3]) * 10**6 + 1, at + 1))
        counts = self._limited(rows.group_by(query[1]).len().rows())
        result = [{"metric": {query[1]: value}, "value": [at / SECOND, str(count)]} for value, count in counts]
        return {"resultType": "vector", "result": result}

    def _histogram(self, asked, rows, label, logql, seconds):
        """Each point counts the range that ends at it."""
        start, end, step = int(asked.param("start")), int(asked.param("end")), int(asked.param("step")[:-1]) * SECOND
        self._within(rows, start, end)
        if (end - start) / step > 11_000:
            raise BadRequestError("exceeded maximum resolution of 11,000 points per time series")
        result = []
        for (value,), own in self.select(logql, rows).group_by(label):
            counts = [
                (at, own["at"].is_between(at - seconds * SECOND, at, closed="right").sum())
                for at in range(start, end + 1, step)
            ]
            result.append({"metric": {label: value}, "values": [[at / SECOND, str(n)] for at, n in counts if n]})
        return {"resultType": "matrix", "result": self._limited(result)}

    def _limited(self, series):
        if len(series) > self.max_series:
            raise BadRequestError(f"maximum number of series ({self.max_series}) reached for a single query")
        return series

    def _lines(self, asked, rows):
        if query := re.fullmatch(_HISTOGRAM, asked.param("query")):
            return self._histogram(asked, rows, query[1], query[2], int(query[3]))
        limit = int(asked.param("limit", 100))
        if limit <= 0:
            raise BadRequestError("limit must be a positive value")
        if limit > self.max_entries:
            over = f"limit > max_entries_limit_per_query ({limit} > {self.max_entries})"
            raise BadRequestError(f"max entries limit per query exceeded, {over}")
        rows = self.select(asked.param("query"), self._ranged(asked, rows))
        # Lines of one instant come in no set order.
        rows = rows.sample(fraction=1, shuffle=True, seed=len(self.asked))
        rows = rows.sort("at", descending=asked.param("direction") != "forward", maintain_order=True).head(limit)
        streams = {}
        for row in rows.to_dicts():
            entry = [str(row.pop("at")), row.pop("line")]
            labels = tuple((name.lstrip("+"), value) for name, value in row.items() if value)
            streams.setdefault(labels, []).append(entry)
        result = [{"stream": dict(labels), "values": values} for labels, values in sorted(streams.items())]
        return {"resultType": "streams", "result": result}


@contextmanager
def loki(lines, **options):
    server = Loki(lines, **options)
    with stand_in(server.handle) as running:
        server.url, server.asked = running.url, running.asked
        yield server
