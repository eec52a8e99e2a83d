"""What a metric measures, told from the words in its name, and so which way is bad and how much matters."""

import re
from dataclasses import dataclass
from functools import lru_cache

from housecall.core.facts import Role


@dataclass(frozen=True, eq=False)
class Measure:
    name: str  # the fact's kind is metric.<name>
    role: Role
    notable: float  # the factor of change that counts as half-way to certain trouble
    # For measures whose normal is zero, where any factor is infinite: the amount that is still next to nothing.
    negligible: float = 0.0
    either_way: bool = False  # a fall is of interest too
    cumulative: bool = True  # may come as a counter
    good_high: bool = False  # success rather than failure is counted

    @property
    def telling(self) -> bool:
        """Whether a shift is trouble in itself, and so can date an incident."""
        # Outgoing calls mix long polls with requests, which makes their quantiles jump for no reason.
        return not self.either_way and self.name != "call_latency"


LATENCY = Measure("latency", "symptom", notable=2, cumulative=False)
CALL_LATENCY = Measure("call_latency", "symptom", notable=2, cumulative=False)
ERRORS = Measure("errors", "symptom", notable=3, negligible=0.05)
SUCCESS = Measure("errors", "symptom", notable=3, cumulative=False, good_high=True)
DOWN = Measure("down", "origin", notable=3, cumulative=False, good_high=True)
NOT_READY = Measure("down", "origin", notable=2, negligible=0.3, cumulative=False)
BUDGET = Measure("errors", "symptom", notable=2, cumulative=False, good_high=True)
RESTARTS = Measure("restarts", "origin", notable=3, negligible=1e-4)
CPU = Measure("cpu", "origin", notable=2, negligible=0.02)  # of a core; in any other unit it is less still
FREE_CPU = Measure("cpu", "origin", notable=3, good_high=True)
THROTTLING = Measure("throttling", "origin", notable=3, negligible=0.05)
MEMORY = Measure("memory", "origin", notable=1.5, cumulative=False)
FREE_MEMORY = Measure("memory", "origin", notable=2, cumulative=False, good_high=True)
DISK = Measure("disk", "origin", notable=1.5, cumulative=False)
FREE_DISK = Measure("disk", "origin", notable=2, cumulative=False, good_high=True)
DISK_IO = Measure("disk_io", "origin", notable=5)
PACKET_LOSS = Measure("packet_loss", "origin", notable=3, negligible=1)
# Requests pile up in front of a slow dependency as readily as in a slow service.
SATURATION = Measure("saturation", "symptom", notable=3, negligible=1, cumulative=False)
SPARE = Measure("saturation", "symptom", notable=3, negligible=1, cumulative=False, good_high=True)
TRAFFIC = Measure("traffic", "context", notable=2, either_way=True)
VOLUME = Measure("volume", "context", notable=3, either_way=True)
SETTING = Measure("setting", "context", notable=1.2, either_way=True, cumulative=False)
OTHER = Measure("other", "symptom", notable=3, either_way=True)

_FREE = r"(free|avail|available|remaining|idle|headroom)"
_MEMORY = r"(mem|memory|rss|heap|ram|working set|swap)"
_USED = r"(usage|used|util\w*|percent|pct|ratio|of)"
_DISK = rf"(disk|fs|filesystem|inodes?|(volume|storage) .*(bytes|space|{_USED}))"
_TIME = r"(latency|latencies|duration|response time|resp time|elapsed|rtt|mrt|delay|lat|ttfb)"
_MAYBE_TIME = r"(p\d\d+|rt|(requests?|response|query|processing|handling|wait) (seconds|time|ms))"
_CALLS = r"(client|outbound|outgoing|upstream|egress|dependency)"
_LIMIT = r"(limits?|quota|capacity|allocatable|spec|desired|resource requests|cfs periods|max (fds|connections))"
_POOLED = r"(pool|threads?|goroutines|fds|sockets?|connections?|conns|workers?)"
_NETWORK = r"(packets?|receive|transmit|rx|tx|network|net)"

# The first pattern that fits the name's words decides; None marks series that say nothing about health.
_RULES: tuple[tuple[str, Measure | None], ...] = (
    (r"bucket$|created$|info$|timestamp|(start|boot|up) ?time|last seen|^time$|^scrape", None),
    (r"restarts?|oom\w*|crash\w*|evict\w* pods?", RESTARTS),
    (r"throttl\w*.* (cpu|cfs)|cfs throttl\w*|cpu .*throttl\w*|cpu cfs$", THROTTLING),
    (rf"retr?ans\w*|packets? (loss|lost)|{_NETWORK} (drop|err)\w*", PACKET_LOSS),
    (rf"page ?faults?|pg\w*fault|{_MEMORY} failures", VOLUME),
    (rf"cpu .*{_FREE}|{_FREE} cpu", FREE_CPU),
    (r"gc", OTHER),
    (r"not ready|unready|unhealthy|(replicas|pods|hosts?) (unavailable|down)|unavailable (replicas|pods)", NOT_READY),
    (r"^up$|probe success|ready|healthy|(replicas|pods) available|available (replicas|pods)", DOWN),
    (rf"budget .*{_FREE}|{_FREE} .*budget", BUDGET),
    (rf"{_TIME} .*count", TRAFFIC),
    (rf"{_CALLS} .*{_TIME}", CALL_LATENCY),
    (_TIME, LATENCY),
    (r"err|errs|errors?|fail\w*|faults?|5 ?xx|exceptions?|timeouts?|rejected|unavailable", ERRORS),
    (r"(success\w*|ok) (rate|ratio|percent|pct)|availability|^success$|apdex", SUCCESS),
    (rf"^(?!.*\b{_USED}\b).*\b{_LIMIT}", SETTING),
    (r"cpu\w*|load ?(avg|average|1|5|15)|millicores", CPU),
    (rf"{_MEMORY} .*{_FREE}|{_FREE} {_MEMORY}|freeable", FREE_MEMORY),
    (rf"{_MEMORY} .*(cache\w*|buffers?)", VOLUME),
    (_MEMORY, MEMORY),
    (rf"(?=.*\b{_FREE}\b).*\b{_DISK}|{_FREE} storage|volume .*{_FREE}", FREE_DISK),
    (r"iops|iowait|diskio|blkio|(disk|fs|filesystem|volume|storage) .*((?<!rat)io|reads?|writes?|written)", DISK_IO),
    (_DISK, DISK),
    (rf"{_MAYBE_TIME} .*count", TRAFFIC),
    (rf"{_CALLS} .*{_MAYBE_TIME}", CALL_LATENCY),
    (_MAYBE_TIME, LATENCY),
    (rf"{_POOLED} .*{_FREE}|{_FREE} {_POOLED}", SPARE),
    (r"queue\w*|backlog|pending|waiting|in ?flight|in progress|saturation|lag|busy|concurren\w+|active", SATURATION),
    (_POOLED, SATURATION),
    (r"bytes|network|net|packets?|receive\w*|transmit\w*|rx|tx|syscalls?", VOLUME),
    (r"requests?|reqs?|rps|qps|tps|ops|throughput|workload|load|traffic|calls|hits|invocations|handled", TRAFFIC),
    (r"\w*seconds count rate$", TRAFFIC),
    (r"\w*seconds mean$", LATENCY),
)
# What a live source derives from a metric, written `metric:derivation`, may measure something else than the metric.
_DERIVATIONS = {"error_ratio": ERRORS, "client_error_ratio": ERRORS, "request_rate": TRAFFIC}
_ALERTS = {"alert_above": False, "alert_below": True, "alert": None}  # whether high values are the good ones
_COMPILED = [(re.compile(rf"\b(?:{pattern})\b"), measure) for pattern, measure in _RULES]
_WORD = re.compile(r"[pP]\d+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%")
_LONGEST_NAME = 200  # characters that are read; bounds the patterns' work


@lru_cache(maxsize=65536)
def words(metric: str) -> str:
    """`PodLatencyP90(s)` and `pod_latency_p90_s` alike become "pod latency p90 s"."""
    return " ".join(_WORD.findall(metric[:_LONGEST_NAME])).lower().replace("%", "percent")


@lru_cache(maxsize=65536)
def measure_of(metric: str) -> Measure | None:
    stem, _, derivation = metric.rpartition(":")
    if stem and derivation in _DERIVATIONS:
        return _DERIVATIONS[derivation]
    if stem and derivation in _ALERTS:
        # An alert's name says what it is about, but not whether its expression counts the good or the bad.
        named = measure_of(stem[:_LONGEST_NAME])
        return named if named and named.telling and named.good_high == _ALERTS[derivation] else OTHER
    return next((measure for pattern, measure in _COMPILED if pattern.search(words(metric))), OTHER)


def is_median(metric: str) -> bool:
    return bool(re.search(r"\b(p?50|median)\b", words(metric)))


def is_percent(metric: str) -> bool:
    return bool(re.search(r"\b(percent\w*|pct)\b", words(metric))) and "percentile" not in words(metric)


def is_ratio(metric: str) -> bool:
    return bool(re.search(r"\b(ratio|fraction|share|utili[sz]ation|util)\b", words(metric)))


def is_gauge(metric: str) -> bool:
    """Whether the name rules out a counter."""
    if metric.rpartition(":")[2] in _ALERTS:
        return True
    return is_percent(metric) or is_ratio(metric) or bool(re.search(r"\b(rate|per|cores|[rq]ps)\b", words(metric)))


def rises_for_counter(metric: str) -> int | None:
    """How many rises, with no fall, confirm that a metric named like a counter is one. None for other names."""
    last = words(metric).rpartition(" ")[2]
    # Gauges are called counts too, and one that steps up once has not fallen either.
    return {"total": 1, "restart": 1, "restarts": 1, "count": 3, "sum": 3}.get(last)
