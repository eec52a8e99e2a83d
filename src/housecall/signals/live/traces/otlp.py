"""OTLP as JSON, in the specification's encoding and in stock protobuf's, which Tempo and early Jaeger use."""

from typing import Any

from housecall.signals.live.traces.spans import KINDS, WANTED, Batch, mapping, objects, text, whole_number

_KINDS = {key: kind for number, kind in enumerate(KINDS, 1) for key in (str(number), f"SPAN_KIND_{kind.upper()}")}
_STATUSES = {"1": "ok", "STATUS_CODE_OK": "ok", "2": "error", "STATUS_CODE_ERROR": "error"}
_WRAPPERS = ("result", "trace")  # Jaeger's and Tempo's
_RESOURCES = ("resourceSpans", "batches")
_SCOPES = ("scopeSpans", "instrumentationLibrarySpans")  # the second is its name before 2022


def read_otlp(document: object, batch: Batch) -> bool:
    """Add the document's spans to the batch. Returns whether it is a document of traces at all."""
    outer = mapping(document)
    body = next((mapping(outer[key]) for key in _WRAPPERS if key in outer), outer)
    for group in _under(body, _RESOURCES):
        resource = _attributes(mapping(group.get("resource")))
        for scope in _under(group, _SCOPES):
            for span in objects(scope.get("spans")):
                _add(span, resource, batch)
    return any(key in body for key in _RESOURCES)


def _under(holder: dict[str, Any], keys: tuple[str, ...]) -> list[dict[str, Any]]:
    return [each for key in keys for each in objects(holder.get(key))]


def _add(span: dict[str, Any], resource: dict[str, str], batch: Batch) -> None:
    attributes = _attributes(span) | resource
    if kind := _KINDS.get(text(span.get("kind"))):
        attributes["span.kind"] = kind
    if status := _STATUSES.get(text(mapping(span.get("status")).get("code"))):
        attributes["otel.status_code"] = status
    batch.add(
        (span.get("traceId"), span.get("spanId"), span.get("parentSpanId")),
        span.get("name"),
        (whole_number(span.get("startTimeUnixNano")), whole_number(span.get("endTimeUnixNano"))),
        attributes,
    )


def _attributes(holder: dict[str, Any]) -> dict[str, str]:
    """A value is an object with one key, which names its type."""
    return {
        key: text(next(iter(mapping(pair.get("value")).values()), None))
        for pair in objects(holder.get("attributes"))
        if isinstance(key := pair.get("key"), str) and key in WANTED
    }
