"""Rate, errors and latency of requests, from whatever has their shape."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from housecall.core.promql import quote
from housecall.signals.live.prometheus import arithmetic, views
from housecall.signals.live.prometheus.census import Group
from housecall.signals.live.prometheus.recipes import (
    QUANTILES,
    USUAL_BUCKETS,
    Parts,
    Recipe,
    Scope,
    Writer,
    gauge_of,
    quantile_of,
    quantile_parts,
    rate_of,
)
from housecall.signals.live.prometheus.views import View

Shape = Literal["counter", "histogram", "native", "summary", "failures", "gauge"]

# The monitoring's and the control plane's own workings, which would crowd out the services.
PLUMBING = re.compile(
    r"(prometheus|promhttp|alertmanager|scrape|thanos|cortex|mimir|vm\w{0,7}|grafana|loki|tempo|otelcol|go|jvm|python"
    r"|nodejs|process|net_conntrack|node|container|machine|kube\w*|apiserver|apiextensions|aggregator|authentication"
    r"|authorization|etcd|scheduler|workqueue|rest_client|controller_runtime|storage_operation|pilot|envoy|probe|prober"
    r"|istio_agent)_"
)
_TIMED = re.compile(r"(^|_)(duration|latency|latencies|response_time)(_|$)|_(milli|micro)?seconds$")
_REQUESTS = re.compile(r"(^|_)(requests?|responses?|http|g?rpc|calls|spanmetrics|span_metrics)(_|$)")
_COUNTED = re.compile(r"(^|_)(requests?|responses|calls|handled)(_count)?_total$")
_FAILURES = re.compile(r"_(errors?|failures|failed|exceptions|timeouts)_total$")
_WAITING = re.compile(
    r"in_?flight|in_?progress|queue_(depth|size|length)$|queued|backlog|active_requests|requests_active$"
    r"|(connections|requests)_pending$|pending_requests$|threads_busy|consumer(group)?_lag$"
)
_OUTGOING = re.compile(r"(^|_)(client|outbound|outgoing|upstream|egress|dependency)_")
_PARTS = ("_bucket", "_count", "_sum", "_total", "_created", "_max", "_gcount", "_gsum")

_ANSWERED = "[1-4]..|(?i:ok|success|cancell?ed|unknown)|"
_FAILED = "(?i:5..|.*(error|fail|timeout|unavailable).*)"
_GRPC_NAMES = "unknown|deadline_?exceeded|resource_?exhausted|unimplemented|internal|unavailable|data_?loss"
_GRPC_CODES = "2|4|8|12|13|14|15"  # those for which the server is to blame
_STATUSES = (
    *("status", "code", "status_code", "http_status", "http_code", "http_status_code", "http_response_status_code"),
    *("response_code", "status_class", "grpc_code", "grpc_status", "rpc_response_status_code"),
)
_GRPC_STATUSES = ("rpc_grpc_status_code", "grpc_response_status")
_OUTCOMES = ("outcome", "result")
STATUS_LABELS = (*_STATUSES, *_GRPC_STATUSES, *_OUTCOMES, "error_type")
LABELS = ("reporter", "span_kind", *views.INTERFACES)


@dataclass(frozen=True)
class Family:
    name: str
    shape: Shape
    counted: str  # the metric with one series for each of the family's label sets

    @property
    def plain(self) -> bool:
        """Whether its name says that it is about requests."""
        return self.shape == "gauge" or bool(_REQUESTS.search(self.name))


@dataclass(frozen=True)
class Side:
    """A family's series about the requests that services answer, or about those that they make."""

    family: Family
    view: View
    only: tuple[tuple[str, str], ...] = ()
    prefix: str = ""  # of the derivation, where one family has both sides


def candidates(names: Collection[str]) -> list[Family]:
    """Going by their names alone, likeliest first. A native histogram looks like a gauge until it is read."""
    found = [_family(name, names) for name in sorted(names) if ":" not in name and not PLUMBING.match(name)]
    return sorted(filter(None, found), key=lambda family: not family.plain)


def _family(name: str, names: Collection[str]) -> Family | None:
    stem = name.removesuffix("_count")
    if stem != name and _TIMED.search(stem) and "_active_" not in stem:
        if f"{stem}_bucket" in names:
            return Family(stem, "histogram", name)
        return Family(stem, "summary", name) if f"{stem}_sum" in names else None
    if _COUNTED.search(name) and not _FAILURES.search(name):
        return Family(name, "counter", name)
    if _FAILURES.search(name) and _REQUESTS.search(name):
        return Family(name, "failures", name)
    if name.endswith(_PARTS) or f"{name}_count" in names:
        return None
    if _TIMED.search(name):
        return Family(name, "native", name) if _REQUESTS.search(name) else None
    return Family(name, "gauge", name) if _WAITING.search(name) else None


def sides(family: Family, groups: Sequence[Group]) -> list[Side]:
    labels = {label for group in groups for label in group.labels}
    if "reporter" in labels:
        return [
            Side(family, views.MESH_SERVER, (("reporter", "destination|waypoint"),)),
            Side(family, views.MESH_CLIENT, (("reporter", "source"),), "client_"),
        ]
    if "span_kind" in labels:
        return [Side(family, views.APPLICATION, (("span_kind", "SPAN_KIND_SERVER|SPAN_KIND_CONSUMER"),))]
    if {"client", "server"} <= labels:
        return [] if "_server_" in family.name else [Side(family, views.SERVICE_GRAPH)]
    return [Side(family, views.CLIENT if _OUTGOING.search(family.name) or "callee" in labels else views.APPLICATION)]


def failure_matchers(groups: Iterable[Group]) -> list[str]:
    """Each selects failed requests. With none, the family cannot tell. A 4xx is the caller's mistake."""
    values: dict[str, set[str]] = {}
    for group in groups:
        for label, text in group.labels.items():
            values.setdefault(label, set()).add(text)
    found = []
    for label in [name for name in _STATUSES if name in values] or [name for name in _OUTCOMES if name in values]:
        # Beside HTTP's codes, anything else is a word for no answer at all, and every library has its own.
        if any(re.fullmatch(r"[1-5](\d\d|xx)", text, re.IGNORECASE) for text in values[label]):
            found.append(f"{label}!~{quote(_ANSWERED)}")
        elif "rpc" in label or "OK" in values[label]:
            found.append(f"{label}=~{quote(f'{_GRPC_CODES}|(?i:{_GRPC_NAMES}|.*(error|fail).*)')}")
        else:
            found.append(f"{label}=~{quote(_FAILED)}")
    found += [f"{label}=~{quote(_GRPC_CODES)}" for label in _GRPC_STATUSES if label in values]
    return found + (['error_type!~"4..|"'] if "error_type" in values else [])


def request_recipes(side: Side, failures: Sequence[str], counting: bool) -> Iterator[Recipe]:
    """`counting` is whether rate and errors are wanted from this family too."""
    name, shape, counted = side.family.name, side.family.shape, side.family.counted

    def total(scope: Scope, inner: str = "") -> str:
        summed = scope.over("sum", inner) if inner else scope.total(counted)
        return f"histogram_count({summed})" if shape == "native" else summed

    def failed(scope: Scope) -> str:
        return total(scope, " or ".join(scope.rate(counted, matcher) for matcher in failures))

    def error_ratio(scope: Scope) -> str:
        """There is no error series until the first error."""
        return f"({failed(scope)} or 0 * {total(scope)}) / {total(scope)}"

    def recipe(metric: str, write: Writer) -> Recipe:
        return Recipe(metric, counted, side.view, write, side.only)

    stem = f"{name}:{side.prefix}"
    if shape in ("histogram", "native"):
        for tag, rank in QUANTILES.items():
            quantile = recipe(stem + tag, quantile_of(name, rank, shape == "native"))
            bucketed = replace(
                quantile, weight=USUAL_BUCKETS, parts=quantile_parts(name, rank), buckets=f"{name}_bucket"
            )
            yield quantile if shape == "native" else bucketed
    elif shape == "summary":  # whose own quantiles cannot be combined
        yield recipe(f"{stem}mean", lambda scope: f"{scope.total(f'{name}_sum')} / {scope.total(counted)}")
    elif shape != "counter":
        yield recipe(name, gauge_of(name)) if shape == "gauge" else recipe(f"{stem}rate", rate_of(name))
    if counting and shape not in ("gauge", "failures"):
        yield recipe(f"{counted}:{side.prefix}{'request_' if shape == 'native' else ''}rate", total)
        if failures:
            ratio = recipe(f"{counted}:{side.prefix}error_ratio", error_ratio)
            yield replace(ratio, parts=Parts((failed, total), arithmetic.share))
