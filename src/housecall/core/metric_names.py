"""What a live source derives from a metric is named `metric:derivation`. People are told it in words."""

import re

_WORDS = {
    "rate": "rate",
    "request_rate": "rate",
    "error_ratio": "error ratio",
    "restart_rate": "restart rate",
    "mean": "mean",
    "p50": "median",
    "p95": "p95",
}
# A name with two colons is a recording rule's, which its owner would look for as it is written.
_DERIVED = re.compile(r"(?P<metric>[^:]+):(?:client_)?(?P<how>\w+)(?P<seen_by> \(as .* sees it\))?")


def in_words(name: str) -> str:
    if not (found := _DERIVED.fullmatch(name)):
        return name
    metric, how, seen_by = found.groups("")
    if how in ("alert", "alert_above", "alert_below"):
        return f"the {metric} alert's value{seen_by}"
    return f"the {_WORDS[how]} of {metric}{seen_by}" if how in _WORDS else name


def metric_of(name: str, component: str) -> str:
    words = in_words(name)
    return f"{words} {'of' if words == name else 'for'} {component}"
