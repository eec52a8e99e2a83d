"""The JSON of Jaeger's old API: microseconds, parents in `references`, and services in `processes`."""

from typing import Any

from housecall.signals.live.traces.spans import WANTED, Batch, hex_id, mapping, objects, text, whole_number


def read_jaeger(document: object, batch: Batch) -> None:
    for trace in objects(mapping(document).get("data")):
        processes = {key: _process(each) for key, each in mapping(trace.get("processes")).items()}
        for span in objects(trace.get("spans")):
            start, took = whole_number(span.get("startTime")), whole_number(span.get("duration", 0))
            batch.add(
                (span.get("traceID"), span.get("spanID"), _parent(span)),
                span.get("operationName"),
                (None, None) if start is None or took is None else (start * 1000, (start + took) * 1000),
                _tags(span) | (processes.get(text(span.get("processID"))) or _process(span.get("process"))),
            )


def _process(written: object) -> dict[str, str]:
    process = mapping(written)
    return _tags(process) | {"service.name": text(process.get("serviceName"))}


def _tags(holder: dict[str, Any]) -> dict[str, str]:
    return {
        key: text(tag.get("value"))
        for tag in objects(holder.get("tags"))
        if isinstance(key := tag.get("key"), str) and key in WANTED
    }


def _parent(span: dict[str, Any]) -> object:
    """A reference to another trace is a link. Within the trace, CHILD_OF comes before FOLLOWS_FROM."""
    trace = hex_id(span.get("traceID"))
    within = [each for each in objects(span.get("references")) if hex_id(each.get("traceID")) == trace]
    return min(within, key=lambda each: each.get("refType") != "CHILD_OF", default={}).get("spanID")
