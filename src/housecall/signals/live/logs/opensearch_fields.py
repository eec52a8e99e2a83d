"""Which indices hold logs, and which of their fields mean what."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from housecall.core.errors import SourceError
from housecall.core.phrases import first_few
from housecall.net.client import Http
from housecall.net.failures import RefusedError
from housecall.signals.log_lines import STATUS_KEYS


def _resource(name: str) -> tuple[str, ...]:
    """An OpenTelemetry resource attribute, as the exporters and Data Prepper write it."""
    inside = (f"attributes.{name}", f"attributes.{name.replace('.', '@')}", name)
    return (*(f"resource.{each}" for each in inside), f"Resource.{name}")


PODS = ("kubernetes.pod_name", "kubernetes.pod.name", *_resource("k8s.pod.name"))
_CONTAINERS = ("kubernetes.container_name", "kubernetes.container.name", *_resource("k8s.container.name"))
_APP_LABELS = ("app", "app_kubernetes_io/name", "app.kubernetes.io/name", "k8s-app")

# Likeliest first: Elastic Common Schema, OpenTelemetry, Fluent Bit and Fluentd, and programs' own keys.
USUAL: dict[str, tuple[str, ...]] = {
    "time": ("@timestamp", "time", "timestamp", "observedTimestamp"),
    "service": (
        *("service.name", "serviceName", *_resource("service.name"), "service_name"),
        *(f"kubernetes.labels.{label}" for label in _APP_LABELS),
        *(*PODS, "service", "app", "application", *_CONTAINERS, "container.name", "container_name", "process.name"),
    ),
    "message": (
        *("message", "msg", "body", "body.text", "Body", "log", "MESSAGE"),
        *("log_processed.message", "log_processed.msg"),  # Fluent Bit's usual Merge_Log_Key
    ),
    "level": (
        *("log.level", "level", "severityText", "SeverityText", "severity_text", "severity.text", "severity"),
        *("levelname", "log_processed.level"),
    ),
    "namespace": ("kubernetes.namespace_name", "kubernetes.namespace", *_resource("k8s.namespace.name"), "namespace"),
    "instance": (*PODS, "instance", "service.node.name", "host.name", "hostname"),
    "container": _CONTAINERS,
    "trace_id": ("trace.id", "traceId", "trace_id", "TraceId"),
    "span_id": ("span.id", "spanId", "span_id", "SpanId"),
    "version": ("service.version", *_resource("service.version"), "kubernetes.labels.version", "version"),
    "status": tuple(sorted(STATUS_KEYS, key="status".__eq__)),  # that one last, since it may hold a word
    "error": (
        *("error.stack_trace", "error.message", "err.message", "exception.message", "stack_trace", "exc_info"),
        *("attributes.exception.message", "Attributes.exception.message", "log.attributes.exception@message"),
        *("exception", "error", "err"),
    ),
}
_NEEDED = ("time", "message", "service")

_NOT_LOGS = re.compile(
    r"^\.|jaeger-(?:span|service|dependencies)|otel-v1-apm|^(?:ss4o_)?(?:traces|metrics|synthetics)\b|^zipkin|^apm-"
    r"|^(?:metric|heart|packet|audit)beat|^security-auditlog|^top_queries|^(?:opensearch_dashboards|kibana)_sample"
)
_BACKING = re.compile(r"^\.ds-(.+?)(?:-[0-9]{4}\.[0-9]{2}\.[0-9]{2})?-[0-9]{6}$")  # of a data stream
_DATED = re.compile(r"(?<=[-_.][0-9])[0-9]{3}[-_.0-9]*$")
_EXACT = {"keyword", "constant_keyword", "wildcard"}
_WORDS = {"text", "match_only_text"}
_LONGEST_TARGET = 2000  # characters; the server takes a request line of 4,096, and the fields need the rest
LENIENT = {"ignore_unavailable": "true", "allow_no_indices": "true"}


@dataclass(frozen=True)
class Layout:
    index: str
    time: str
    nanos: bool  # whether some index keeps that to the nanosecond
    services: tuple[str, ...]  # keyword fields; a document's service is in the first that it has
    namespaces: tuple[str, ...]  # likewise
    fields: Mapping[str, tuple[str, ...]]  # by meaning, as in USUAL
    has_words: bool  # whether messages can be searched for a word
    other_times: tuple[str, ...]  # indices that lack `time`

    @property
    def path(self) -> str:
        return _path(self.index)


@dataclass(frozen=True)
class _Capabilities:
    indices: Sequence[str]
    fields: Mapping[str, Mapping[str, Any]]

    def types(self, name: str) -> set[str]:
        return set(self.fields.get(name, ())) - {"unmapped", "object", "nested"}

    def holding(self, names: Iterable[str]) -> set[str]:
        """The server lists indices only for a field on which they differ."""
        kinds = (self.fields[name][kind] for name in names for kind in self.types(name))
        return {index for kind in kinds for index in kind.get("indices") or self.indices}

    def exact(self, name: str) -> str | None:
        """Text is cut into words, so only a keyword can be counted by, or matched whole."""
        return next((each for each in (name, f"{name}.keyword") if set() < self.types(each) <= _EXACT), None)


async def discover(http: Http, index: str | None, given: Mapping[str, str | None]) -> Layout:
    wanted = {meaning: (name,) if (name := given.get(meaning)) else usual for meaning, usual in USUAL.items()}
    if index is None:
        index = _log_indices(await _capabilities(http, "*", (wanted[each] for each in _NEEDED)), wanted)
    found = await _capabilities(http, index, wanted.values())
    if not found.indices:
        raise SourceError(f"No index that these credentials may read matches {index}. Check `index`.")
    present = {meaning: tuple(filter(found.types, names)) for meaning, names in wanted.items()}
    present["time"] = tuple(name for name in present["time"] if found.types(name) <= {"date", "date_nanos"})
    for meaning in (*_NEEDED, *filter(given.get, given)):
        if not present[meaning]:
            kind = "date field" if meaning == "time" else "field"
            raise SourceError(f"{index} has no {kind} named {first_few(wanted[meaning], 5)}. Set `{meaning}_field`.")
    exact = {each: tuple(filter(None, map(found.exact, present[each]))) for each in ("service", "namespace")}
    for meaning, names in exact.items():
        if not names and (meaning == "service" or given.get(meaning)):
            raise SourceError(f"{present[meaning][0]} is not a keyword in all of {index}. Set `{meaning}_field`.")
    time = max(present["time"], key=lambda name: len(found.holding([name])))
    return Layout(
        index=index,
        time=time,
        nanos="date_nanos" in found.types(time),
        services=exact["service"],
        namespaces=exact["namespace"],
        fields=present,
        has_words=all(found.types(name) <= _WORDS for name in present["message"]),
        other_times=tuple(sorted(found.holding(present["time"]) - found.holding([time]))),
    )


async def _capabilities(http: Http, index: str, names: Iterable[Sequence[str]]) -> _Capabilities:
    # With a star, the field's keyword comes too, and the list stays short enough for an address.
    every = sorted({name for each in names for name in each})
    fields = ",".join(f"{name}*" for place, name in enumerate(every) if not name.startswith(tuple(every[:place])))
    try:
        answer = await http.json(
            f"{_path(index)}/_field_caps", {"fields": fields, "include_unmapped": "true", **LENIENT}
        )
    except RefusedError as error:
        if error.status == 403 and index == "*":
            raise SourceError("These credentials may not look at every index. Set `index`, such as logs-*.") from None
        if error.status == 404 and "no such index" in error.said:
            return _Capabilities([], {})
        raise
    if not isinstance(answer, dict) or "fields" not in answer:
        raise SourceError(f"{http.settings.url} does not answer as OpenSearch does. Check `type` and `url`.")
    return _Capabilities(answer.get("indices", []), answer["fields"])


def _log_indices(found: _Capabilities, wanted: Mapping[str, Sequence[str]]) -> str:
    def patterns(indices: Iterable[str]) -> list[str]:
        names = (_BACKING.sub(r"\1", index) for index in indices)
        return sorted({_DATED.sub("*", name) for name in names if not _NOT_LOGS.search(name)})

    chosen = patterns(set.intersection(*(found.holding(wanted[meaning]) for meaning in _NEEDED)))
    if not chosen:
        there = (
            f"There are: {first_few(others, 5)}"
            if (others := patterns(found.indices))
            else "These credentials see none"
        )
        raise SourceError(
            f"No index has fields for a time, a message and a service. {there}. "
            "Set `index`, and if need be `time_field`, `message_field` or `service_field`."
        )
    if len(_path(",".join(chosen))) > _LONGEST_TARGET:
        raise SourceError(
            f"{len(chosen):,} families of indices hold logs: {first_few(chosen, 5)}. Choose with `index`."
        )
    return ",".join(chosen)


def _path(index: str) -> str:
    return "/" + quote(index, safe="*,:")
