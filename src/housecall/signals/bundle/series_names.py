"""The service, metric and labels in a series' name, as a wide table's header gives it."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from housecall.signals.labels import component_of

UNNAMED_SERVICE = "unknown"
UNNAMED_METRIC = "value"

_SELECTOR = re.compile(r"([^{}]*)\{(.*)\}(.*)", re.DOTALL)
_LABEL = re.compile(r"""(?:^|[\s,])([\w.]+) ?= ?(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^,]*))""")
_SEPARATORS = (" - ", " \u2013 ", " | ", ": ", " / ", "/", ":", " ", ".", "_")
# Words that belong to a metric's name, by which `cpu_cart` is told from `cart_cpu`, and `cpu_usage` from both.
_METRIC_WORDS = re.compile(
    r"(?i)(cpu|mem|memory|latency|duration|errors?|requests?|rps|qps|p\d\d|disk|network|net|http|grpc|"
    r"container|process|response|throughput|success|availability|heap|load|restarts|usage|rate|total|value)(\b|_)"
)


def name_series(names: Sequence[str], services: Collection[str]) -> list[dict[str, str]]:
    """For each name, `service`, `metric` and any labels. `services` are those that the bundle's other files name."""
    owners = defaultdict(set)  # each ending, to the beginnings that it is seen with
    for name in names:
        for beginning, ending in _cuts(name, "_"):
            owners[ending].add(beginning)
    shared = {ending for ending, beginnings in owners.items() if len(beginnings) > 1}
    # A spreadsheet's `Cart` is the topology's `cart`.
    known = {service.casefold(): service for service in sorted(services)} | {each: each for each in services}
    return [_selector(name) or _legend(name, known, shared) for name in names]


def _cuts(name: str, separator: str) -> list[tuple[str, str]]:
    parts = name.split(separator, 12)
    cuts = [(separator.join(parts[:at]).strip(), separator.join(parts[at:]).strip()) for at in range(1, len(parts))]
    return [cut for cut in cuts if all(cut)]


def _selector(name: str) -> dict[str, str] | None:
    if not (match := _SELECTOR.fullmatch(name)):
        return None
    labels = {found[1]: found[found.lastindex or 0].replace('\\"', '"').strip() for found in _LABEL.finditer(match[2])}
    outside = (match[1].strip() + match[3]).strip()
    metric = labels.pop("__name__", "") or labels.pop("metric", "") or outside or UNNAMED_METRIC
    service = component_of(labels) or labels.get("instance") or UNNAMED_SERVICE
    if "pod" in labels and "instance" not in labels:
        labels["instance"] = labels.pop("pod")
    return labels | {"service": service, "metric": metric}


def _legend(name: str, services: Mapping[str, str], shared: set[str]) -> dict[str, str]:
    service, metric = _by_known_service(name, services) or _by_form(name, shared)
    return {"service": service, "metric": metric}


def _by_known_service(name: str, services: Mapping[str, str]) -> tuple[str, str] | None:
    def spelt(text: str) -> str | None:
        return services.get(text) or services.get(text.casefold())

    if service := spelt(name):
        return service, UNNAMED_METRIC
    cuts = [cut for separator in (*_SEPARATORS, "-") for cut in _cuts(name, separator)]
    # A hyphen is also part of names: `cart-db` is not the metric `db` of `cart`.
    cuts = [cut for cut in cuts if "-".join(cut) != name or _METRIC_WORDS.match(cut[1])]
    readings = [(service, rest) for first, rest in cuts if (service := spelt(first))]
    readings = readings or [(service, rest) for rest, last in cuts if (service := spelt(last))]
    return max(readings, key=lambda reading: len(reading[0]), default=None)


def _by_form(name: str, shared: set[str]) -> tuple[str, str]:
    for separator in _SEPARATORS:
        if not (cuts := _cuts(name, separator)):
            continue
        if _METRIC_WORDS.match(name) and not _METRIC_WORDS.match(cuts[0][1]) and separator not in " ._":
            return cuts[-1][1], cuts[-1][0]
        if _METRIC_WORDS.match(name) and not re.match(r"\w+-\w", name):
            return UNNAMED_SERVICE, name
        likely = [cut for cut in cuts if _METRIC_WORDS.match(cut[1])] or [cut for cut in cuts if cut[1] in shared]
        return (likely or cuts)[0]
    return (UNNAMED_SERVICE, name) if _METRIC_WORDS.fullmatch(name) else (name, UNNAMED_METRIC)
