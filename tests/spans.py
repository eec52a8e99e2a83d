"""Rows of the spans table, written as tracers and trace stores write them."""

import base64
import hashlib
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

_KINDS = ("unspecified", "internal", "server", "client", "producer", "consumer")


def hex_of(name, digits):
    """A hex id stays as it is. Other names become ids that start with a zero, which some stores drop."""
    if re.fullmatch(f"[0-9a-f]{{{digits}}}", name):
        return name
    return "0" + hashlib.sha256(name.encode()).hexdigest()[: digits - 1]


def nanoseconds(time):
    return (time - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 1000


def _microseconds(row):
    return nanoseconds(row["start"]) // 1000, round(row["duration_ms"] * 1000)


def _kind(row):
    return row.get("kind") or ("client" if row["operation"].startswith("call") else "server")


def _resource(row):
    keys = {"instance": "k8s.pod.name", "version": "service.version", "namespace": "k8s.namespace.name"}
    return {key: row[column] for column, key in keys.items() if row.get(column)}


def otlp(rows, stock=False):
    """`stock` is protobuf's own JSON, with base64 ids and named enums."""

    def identifier(name, digits):
        written = hex_of(name, digits) if name else ""
        return base64.b64encode(bytes.fromhex(written)).decode() if stock else written

    def pairs(attributes):
        return [{"key": key, "value": {"stringValue": value}} for key, value in attributes]

    groups = defaultdict(list)
    for row in rows:
        start, took = _microseconds(row)
        groups[(("service.name", row["service"]), *_resource(row).items())].append(
            {
                "traceId": identifier(row["trace_id"], 32),
                "spanId": identifier(row["span_id"], 16),
                "parentSpanId": identifier(row["parent_id"], 16),
                "name": row["operation"],
                "kind": f"SPAN_KIND_{_kind(row).upper()}" if stock else _KINDS.index(_kind(row)),
                "startTimeUnixNano": str(start * 1000),
                "endTimeUnixNano": str((start + took) * 1000),
                "attributes": pairs(row.get("attributes", {}).items()),
                "status": {"code": "STATUS_CODE_ERROR" if stock else 2} if row["status"] == "error" else {},
            }
        )
    return {
        "resourceSpans": [
            {"resource": {"attributes": pairs(resource)}, "scopeSpans": [{"scope": {}, "spans": spans}]}
            for resource, spans in groups.items()
        ]
    }


def jaeger_json(rows):
    traces = defaultdict(lambda: {"spans": [], "processes": {}})
    for number, row in enumerate(rows):
        trace = hex_of(row["trace_id"], 32).lstrip("0")
        start, took = _microseconds(row)
        parents = [hex_of(row["parent_id"], 16)] if row["parent_id"] else []
        tags = {"span.kind": _kind(row), "error": row["status"] == "error"}
        traces[trace]["spans"].append(
            {
                "traceID": trace,
                "spanID": hex_of(row["span_id"], 16),
                "operationName": row["operation"],
                "references": [{"refType": "CHILD_OF", "traceID": trace, "spanID": each} for each in parents],
                "startTime": start,
                "duration": took,
                "tags": [{"key": key, "value": value} for key, value in tags.items()],
                "processID": f"p{number}",
            }
        )
        resource = [{"key": key, "value": value} for key, value in _resource(row).items()]
        traces[trace]["processes"][f"p{number}"] = {"serviceName": row["service"], "tags": resource}
    return {"data": [{"traceID": trace, **rest} for trace, rest in traces.items()], "errors": None}


def zipkin(rows, shared_ids=False):
    """With `shared_ids`, a server's span takes the id and the parent of its client's, as Brave has it."""
    by_id = {(row["trace_id"], row["span_id"]): row for row in rows}

    def identity(row):
        parent = by_id.get((row["trace_id"], row["parent_id"]))
        return parent if shared_ids and parent and (_kind(parent), _kind(row)) == ("client", "server") else row

    spans = []
    for row in rows:
        start, took = _microseconds(row)
        own = identity(row)
        parent = by_id.get((row["trace_id"], own["parent_id"]))
        parent_id = identity(parent)["span_id"] if parent else own["parent_id"]
        spans.append(
            {
                "traceId": hex_of(row["trace_id"], 32),
                "id": hex_of(own["span_id"], 16),
                **({"parentId": hex_of(parent_id, 16)} if parent_id else {}),
                "shared": own is not row,
                "name": row["operation"],
                "kind": _kind(row).upper(),
                "timestamp": start,
                "duration": took,
                "localEndpoint": {"serviceName": row["service"]},
                "tags": _resource(row) | ({"error": "true"} if row["status"] == "error" else {}),
            }
        )
    return spans
