"""What is kept of a span, whichever format it came in. Nothing here trusts the JSON to have the right shape."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from housecall.core.redaction import redact
from housecall.core.tables import TIME
from housecall.signals.bundle.tables import MAX_SPAN_MS

# Attributes hold queries, addresses and user data, so only these are looked at. Each list is best first.
_INSTANCE = ("k8s.pod.name", "pod", "host.name", "hostname", "service.instance.id", "ip")
_VERSION = ("service.version", "istio.canonical_revision", "version")
_NAMESPACE = ("k8s.namespace.name", "istio.namespace")
_PEER = ("peer.service", "service.peer.name", "db.system.name", "db.system", "messaging.system")
_HTTP_STATUS = ("http.response.status_code", "http.status_code")
_OTHERS = ("service.name", "span.kind", "error", "otel.status_code")
WANTED = frozenset((*_INSTANCE, *_VERSION, *_NAMESPACE, *_PEER, *_HTTP_STATUS, *_OTHERS))

KINDS = ("internal", "server", "client", "producer", "consumer")
UNNAMED = "unknown_service"  # as OpenTelemetry calls a process that gives no name
LONGEST_TEXT = 300  # some tracers name a span after a whole SQL statement
_LATEST_NS = 2**63
_HEX = re.compile(r"[0-9a-fA-F]{1,32}")
_BASE64 = re.compile(r"[\w+/-]{11}=|[\w+/-]{22}==", re.ASCII)
_SPACE = re.compile(r"\s*")


class Span(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str | None
    service: str
    operation: str
    start: int  # microseconds
    duration_ms: float
    status: str
    instance: str | None
    kind: str | None
    peer: str | None
    version: str | None
    namespace: str | None


_SCHEMA = pl.Schema(dict.fromkeys(Span._fields, pl.String()) | {"start": pl.Int64(), "duration_ms": pl.Float64()})


@dataclass
class Batch:
    """The spans of one answer or file."""

    spans: list[Span] = field(default_factory=list)
    broken: set[str] = field(default_factory=set)  # traces that are known to lack a span
    nameless: int = 0  # spans that name no trace

    def add(
        self,
        ids: tuple[object, object, object],
        operation: object,
        nanoseconds: tuple[int | None, int | None],
        attributes: Mapping[str, str],
    ) -> None:
        """`ids` are those of the trace, the span and its parent; `nanoseconds` its start and end."""
        trace, span, parent = map(hex_id, ids)
        start, end = nanoseconds
        if trace is None:
            self.nameless += 1
        elif not (span and start and end and 0 < start <= end < min(_LATEST_NS, start + MAX_SPAN_MS * 10**6)):
            self.broken.add(trace)
        else:
            kind = attributes.get("span.kind", "").lower()
            self.spans.append(
                Span(
                    trace,
                    span,
                    parent,
                    attributes.get("service.name") or UNNAMED,
                    text(operation),
                    start // 1000,
                    (end - start) / 1e6,
                    "error" if _failed(attributes) else "ok",
                    _first(attributes, _INSTANCE),
                    kind if kind in KINDS else None,
                    _first(attributes, _PEER),
                    _first(attributes, _VERSION),
                    _first(attributes, _NAMESPACE),
                )
            )

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.spans, _SCHEMA, orient="row").with_columns(pl.col("start").cast(TIME))


def hex_id(written: object) -> str | None:
    """An id in hex or base64, as 16 lower-case hex digits, or 32 if it needs them. All zeros is no id."""
    if not isinstance(written, str):
        return None
    if _HEX.fullmatch(written):
        number = int(written, 16)
    elif _BASE64.fullmatch(written):
        number = int.from_bytes(base64.urlsafe_b64decode(written), "big")
    else:
        return None
    return f"{number:0{32 if number >> 64 else 16}x}" if number else None


def whole_number(written: object) -> int | None:
    """Protobuf's JSON writes 64-bit numbers as text or as numbers."""
    if isinstance(written, str):
        return int(written) if written.isascii() and written.isdigit() and len(written) <= 20 else None
    return int(written) if isinstance(written, int | float) and 0 <= written < _LATEST_NS else None


def text(written: object) -> str:
    if not isinstance(written, str):
        return str(written).lower().removesuffix(".0") if isinstance(written, int | float) else ""
    if not written.isascii():
        written = written.encode(errors="replace").decode()  # JSON can hold half a surrogate pair
    if len(written) > LONGEST_TEXT:  # redacted first, since a cut credential is no longer recognised
        written = redact(written[: 30 * LONGEST_TEXT])[:LONGEST_TEXT]
    return written.strip()


def mapping(written: object) -> dict[str, Any]:
    return written if isinstance(written, dict) else {}


def listed(written: object) -> list[Any]:
    return written if isinstance(written, list) else []


def objects(written: object) -> list[dict[str, Any]]:
    return [each for each in listed(written) if isinstance(each, dict)]


def documents(content: str) -> Iterator[Any]:
    """The JSON values that follow one another in a text. Raises ValueError at the first that is not one."""
    decoder, place = json.JSONDecoder(), 0
    while (space := _SPACE.match(content, place)) and space.end() < len(content):
        try:
            document, place = decoder.raw_decode(content, space.end())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        yield document


def _first(attributes: Mapping[str, str], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if value := attributes.get(key):
            return value
    return None


def _failed(attributes: Mapping[str, str]) -> bool:
    """An explicit status decides. Older tracers set `error`, and some only the HTTP status."""
    if (status := attributes.get("otel.status_code", "").lower()) in ("ok", "error"):
        return status == "error"
    if attributes.get("error", "").lower() not in ("", "false", "0"):
        return True
    code = _first(attributes, _HTTP_STATUS) or ""
    return len(code) == 3 and code.startswith("5")
