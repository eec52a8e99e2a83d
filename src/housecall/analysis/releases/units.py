"""The unit that a metric's name gives, and levels written in it."""

import re

from housecall.analysis import wording
from housecall.analysis.metrics import measures
from housecall.core.gate import Signal, Unit

_SECONDS = {
    word: size
    for size, names in (
        (1e-9, "ns nanos nanoseconds"),
        (1e-6, "us micros microseconds"),
        (1e-3, "ms millis milliseconds"),
        (1.0, "s sec secs seconds"),
    )
    for word in names.split()
}
_BYTES = {"bytes": 1.0, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2.0**10, "mib": 2.0**20, "gib": 2.0**30}
_CORES = {"cores": 1.0, "seconds": 1.0, "millicores": 1e-3}
_NAMED: dict[Signal, tuple[Unit, dict[str, float]]] = {"cpu": ("cores", _CORES), "memory": ("bytes", _BYTES)}
MOST_RATIO = 1.5  # a "ratio" that goes higher is a percentage


def unit_of(metric: str, signal: Signal, peak: float) -> tuple[Unit, float]:
    """The unit, and what the metric's values are multiplied by to be in it."""
    if signal != "latency" and measures.is_percent(metric):
        return "share", 0.01
    if signal != "latency" and measures.is_ratio(metric):
        return "share", 1.0 if peak <= MOST_RATIO else 0.01
    words = re.sub(r"\b([kmg]i) b\b", r"\1b", measures.words(metric)).split()
    tables: list[tuple[Unit, dict[str, float]]] = [("seconds", _SECONDS), ("bytes", _BYTES)]
    if signal in _NAMED:
        tables = [_NAMED[signal]]
    elif signal == "errors" or "per" in words:
        tables = []
    named = ((unit, sizes[word]) for word in reversed(words) for unit, sizes in tables if word in sizes)
    return next(named, ("number", 1.0))


def written(level: float, unit: Unit) -> str:
    match unit:
        case "share":
            return f"{wording.number(100 * level)}%"
        case "seconds":
            return wording.milliseconds(1000 * level)
        case "bytes":
            name, size = next((each for each in (("GiB", 2**30), ("MiB", 2**20)) if abs(level) >= each[1]), ("B", 1))
            return f"{wording.number(level / size)} {name}"
        case "cores":
            return f"{wording.number(level)} cores"
        case "hourly":
            return f"{wording.number(level)} an hour"
        case _:
            return wording.number(level)
