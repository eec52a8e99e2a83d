"""Things that can run out, and how much there is of each: from a ratio, a free amount, or a second series."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from housecall.analysis.inspection.history import History, held, highest
from housecall.analysis.inspection.risks import host_of
from housecall.analysis.metrics import measures
from housecall.analysis.metrics.series import Series
from housecall.analysis.numbers import Array

_FREE = r"free|freeable|avail|available|remaining|balance|left"
_LIMIT = r"limits?|max|maximum|capacity|size|total|hard|allocatable|quota"
_USED = r"used|usage|utili[sz]ation|util|open|current|in use|active|consumed"
_SHARE = r"percent\w*|pct|ratio|fraction"
# Activity, caches and parts of a whole: these fill up by design, or are no amount at all.
_NO_STOCK = (
    r"rate|per|seconds|time|io|iops|ops|reads?|writes?|written|queue|latency|errors?|fail\w*|cached?|buffers?|swap|"
    r"virtual|vmalloc|committed|requests? bytes|max usage|alloc total|cpu(?! credit)|readonly|resource requests|"
    r"eden|survivor|replicas|nonheap|mapped|created|info|p\d\d"
)
_RESOURCES = (
    ("inodes", r"inodes?|filesystem files"),
    ("disk", r"disk|fs|filesystem|volume|storage|pvc?|dir|directory|drive"),
    ("heap", r"heap|jvm memory"),
    ("memory", r"mem|memory|rss|ram|working set"),
    ("file descriptors", r"fds?|file descriptors?|filefd|open files|handles"),
    ("connections", r"connections?|conns|threads connected|numbackends|stat activity count|sockets?"),
    ("threads", r"threads?|goroutines"),
)
_PSEUDO_FILESYSTEMS = {"squashfs", "iso9660", "erofs", "devtmpfs", "overlay", "nsfs", "ramfs"}
# The page cache is given back on demand, so these say "full" of any machine that has been up a while.
_COUNTS_CACHE = re.compile(r"^node_memory_(?!MemAvailable|MemTotal)|^container_memory_usage_bytes|^mem_free$")
_ROLE_LABELS = {"used": "used", "hard": "limit", "limit": "limit", "max": "limit", "free": "free"}
_UNITS = re.compile(r"\b(bytes|[kmg]i?b|megabytes|gigabytes)\b")
_WRITTEN_UNITS = {"megabytes": "MB", "gigabytes": "GB"} | {
    unit.lower(): unit for unit in ("KB", "KiB", "MB", "MiB", "GB", "GiB")
}
UNLIMITED = 2.0**60  # cgroups write "no limit" as a number about this large


@dataclass(frozen=True)
class Stock:
    row: int
    resource: str  # one of _RESOURCES, or `quota`
    free: bool  # whether the series counts what is left
    whole: float | None = None  # the capacity, if the series is a share
    limit_row: int | None = None
    unit: str = ""  # to write after an amount; bytes get a prefix instead
    guessed: bool = False  # whether only its values suggest that it is a share

    @property
    def topic(self) -> str:
        return {"inodes": "disk", "disk": "disk", "heap": "memory", "memory": "memory"}.get(self.resource, "quota")


@dataclass(frozen=True)
class _Name:
    resource: str
    role: str  # used, free or limit
    share: bool
    stem: frozenset[str]
    family: str
    unit: str


def find_stocks(history: History) -> list[Stock]:
    named = {row: name for row, one in enumerate(history.series) if history.fresh[row] and (name := _name_of(one))}
    limits: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for row, name in named.items():
        if name.role == "limit" and 0 < history.latest[row] < UNLIMITED:
            limits[history.series[row].service, name.resource, name.family].append(row)
    stocks = []
    for row, name in named.items():
        series, free = history.series[row], name.role == "free"
        if name.role == "limit":
            continue
        others = () if name.share else limits[series.service, name.resource, name.family]
        fitting = [other for other in others if _belongs(series, name, history.series[other], named[other])]
        limit = max(fitting, key=lambda other: len(name.stem & named[other].stem), default=None)
        whole = _whole(series.metric, name, history.values[row]) if limit is None else None
        if name.resource != "quota" or limit is not None or whole or free:
            unit = _WRITTEN_UNITS.get(name.unit, "")
            guessed = bool(whole) and not name.share and name.resource == "disk"
            stocks.append(Stock(row, name.resource, free, whole, limit, unit, guessed))
    return stocks


def filled(history: History, stocks: list[Stock]) -> tuple[Array, Array, Array]:
    """Each stock as an amount that rises as it fills; the amount at which it is full; and its capacity.

    The last two are NaN where they are not known. What is free counts as a negative amount, which is full at 0.
    """
    amounts = history.values[[stock.row for stock in stocks]]
    full, capacity = np.full(len(stocks), np.nan), np.full(len(stocks), np.nan)
    for place, stock in enumerate(stocks):
        capacity[place] = history.latest[stock.limit_row] if stock.limit_row is not None else stock.whole or np.nan
        if stock.free and stock.limit_row is not None:  # so that enlarging a disk does not look like emptying it
            sizes = held(history.values[stock.limit_row])
            amounts[place] = np.where(np.isfinite(sizes), sizes, capacity[place]) - amounts[place]
        elif stock.free:
            amounts[place] = (stock.whole or 0) - amounts[place]
        full[place] = 0 if stock.free and np.isnan(capacity[place]) else capacity[place]
    return amounts, full, capacity


def subject_of(stock: Stock, series: Series) -> str:
    """Replicas leak alike, so memory has one subject a service. Every disk is its own."""
    labels, host = series.labels, host_of(series)
    if stock.topic == "memory":
        return f"memory on {host}" if host and series.metric.startswith("node_") else "memory"
    if stock.topic == "disk":
        claim = labels.get("persistentvolumeclaim")
        place = next(filter(None, map(labels.get, ("mountpoint", "path", "mount", "volume", "device", "disk"))), "")
        name = f"volume {claim}" if claim else f"disk {place}".strip() + (f" on {host}" if host else "")
        return f"{name} (inodes)" if stock.resource == "inodes" else name
    if stock.resource != "quota":
        return stock.resource
    return quota_subject(labels.get("resourcequota", ""), labels.get("resource", "")) or series.metric


def quota_subject(quota: str, resource: str) -> str:
    return f"{resource} in quota {quota}" if quota and resource else quota or resource


def _name_of(series: Series) -> _Name | None:
    labels = series.labels
    if series.derived or labels.get("fstype") in _PSEUDO_FILESYSTEMS or _COUNTS_CACHE.search(series.metric):
        return None
    if labels.get("area") == "nonheap" or re.search("Eden|Survivor", labels.get("id", "") + labels.get("pool", "")):
        return None
    role = _ROLE_LABELS.get(labels.get("type") or labels.get("state") or "", "")
    if "resourcequota" in series.metric:
        return _Name("quota", role, False, frozenset(), "kube", "") if role else None
    return _read_name(series.metric, labels.get("resource", "") if "resource" in series.metric else "", role)


@lru_cache(maxsize=65536)
def _read_name(metric: str, resource_label: str, role: str) -> _Name | None:
    words = f"{measures.words(metric)} {measures.words(resource_label)}".strip()

    def has(pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", words) is not None

    resource = next((resource for resource, pattern in _RESOURCES if has(pattern)), "quota")
    if has(_NO_STOCK) or has("cert|certificate|budget|days") or (resource == "quota" and has("network|gpu|load")):
        return None
    share = has(rf"{_SHARE}|utili[sz]ation")
    bare = words.endswith(("inodes", "filesystem files"))
    role = role or ("free" if has(_FREE) else "used" if has(_USED) or share else "limit" if has(_LIMIT) or bare else "")
    if resource == "quota" and not (role and (has(r"quota|limits?|pool|balance|capacity") or not share)):
        return None
    if resource == "quota" and role == "free" and not has("quota|balance|credits?|remaining"):
        return None
    stem = frozenset(re.sub(rf"\b(?:{_FREE}|{_LIMIT}|{_USED})\b", "", words).split())
    family = words.partition(" ")[0]
    # Exporters that share no prefix describe the same thing: cAdvisor and kube-state-metrics, or no exporter at all.
    if family in ("container", "kube", "pod", "mem", "memory", "disk", "max", "open", "used", "rss", "storage"):
        family = ""
    unit = found[0] if (found := _UNITS.search(words)) else "bytes"
    return _Name(resource, role or "used", share, stem, family, unit)


def _belongs(series: Series, name: _Name, limit: Series, limit_name: _Name) -> bool:
    """The limit must be of the very same thing: a pod's total is not held to one container's limit."""
    across_exporters = series.metric.split("_")[0] != limit.metric.split("_")[0]
    scraping = {"instance", "job", "id", "name", "endpoint"} if across_exporters and "pod" in series.labels else set()
    shared = (series.labels.keys() & limit.labels.keys()) - {"type", "state"} - scraping
    return (
        all(series.labels[label] == limit.labels[label] for label in shared)
        and ("container" in series.labels or "container" not in limit.labels)
        and name.unit == limit_name.unit
        and (name.resource != "quota" or name.stem == limit_name.stem)
    )


def _whole(metric: str, name: _Name, values: Array) -> float | None:
    """1 or 100, for a series that is a share."""
    top = highest(values)
    unitless = name.resource == "disk" and not _UNITS.search(measures.words(metric)) and name.role == "used"
    balance = measures.words(metric) == "burst balance"  # CloudWatch gives it in percent
    if not (name.share or balance or (unitless and "usage" in measures.words(metric))) or not top <= 150:
        return None
    from_cloudwatch = "Utilization" in metric
    return 100.0 if measures.is_percent(metric) or from_cloudwatch or balance or top > 1.5 else 1.0
