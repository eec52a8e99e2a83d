"""What a metric measures, told from the words in its name, and so which way is bad and how much matters."""

import re
from dataclasses import dataclass
from functools import lru_cache

from housecall.core.facts import Role


@dataclass(frozen=True)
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
RESTARTS = Measure("restarts", "origin", notable=3, negligible=1e-4)
CPU = Measure("cpu", "origin", notable=2)
THROTTLING = Measure("throttling", "origin", notable=3, negligible=0.05)
MEMORY = Measure("memory", "origin", notable=1.5, cumulative=False)
FREE_MEMORY = Measure("memory", "origin", notable=2, cumulative=False, good_high=True)
DISK = Measure("disk", "origin", notable=1.5, cumulative=False)
FREE_DISK = Measure("disk", "origin", notable=2, cumulative=False, good_high=True)
DISK_IO = Measure("disk_io", "origin", notable=5)
PACKET_LOSS = Measure("packet_loss", "origin", notable=3, negligible=1)
# Requests pile up in front of a slow dependency as readily as in a slow service.
SATURATION = Measure("saturation", "symptom", notable=3, negligible=1, cumulative=False)
TRAFFIC = Measure("traffic", "context", notable=2, either_way=True)
VOLUME = Measure("volume", "context", notable=3, either_way=True)
SETTING = Measure("setting", "context", notable=1.2, either_way=True, cumulative=False)
OTHER = Measure("other", "symptom", notable=3, either_way=True)

_FREE = r"(free|avail|available|remaining)"
_MEMORY = r"(mem|memory|rss|heap|ram|working set|swap)"
_DISK = r"(disk|fs|filesystem|volume|storage|inodes?)"
_TIME = r"(latency|latencies|duration|response time|resp time|elapsed|rtt|rt|mrt|delay|lat|ttfb|p\d\d+)"
_USED = r"(usage|used|util\w*|percent|pct|ratio|of)"

# The first pattern that fits the name's words decides; None marks series that say nothing about health.
_RULES: tuple[tuple[str, Measure | None], ...] = (
    (r"bucket$|created$|info$|timestamp|(start|boot|up) ?time|last seen|^time$|^scrape", None),
    (r"restarts?|oom\w*|crash\w*|evict\w* pods?", RESTARTS),
    (r"throttl\w*.* (cpu|cfs)|cfs throttl\w*|cpu .*throttl\w*|cpu cfs$", THROTTLING),
    (
        rf"^(?!.*\b{_USED}\b).*\b(limits?|quota|capacity|allocatable|spec|desired|resource requests|cfs periods)",
        SETTING,
    ),
    (
        r"retr?ans\w*|packets? (loss|lost|drop\w*|err\w*)|(receive|transmit|rx|tx|network|net) (drop\w*|err\w*)",
        PACKET_LOSS,
    ),
    (rf"page ?faults?|pg\w*fault|{_MEMORY} failures|gc", VOLUME),
    (r"^up$|probe success|ready|healthy|(replicas|pods) available|available (replicas|pods)", DOWN),
    (
        r"err|errs|errors?|fail\w*|faults?|5 ?xx|exceptions?|timeouts?|rejected|unavailable|unhealthy",
        ERRORS,
    ),
    (r"(success\w*|ok) (rate|ratio|percent|pct)|availability|^success$|apdex", SUCCESS),
    (r"cpu .*idle|idle cpu", VOLUME),
    (r"cpu\w*|load ?(avg|average|1|5|15)|millicores", CPU),
    (rf"{_MEMORY} .*{_FREE}|{_FREE} {_MEMORY}|freeable", FREE_MEMORY),
    (rf"{_MEMORY} .*(cache\w*|buffers?)", VOLUME),
    (_MEMORY, MEMORY),
    (rf"{_DISK} .*{_FREE}|{_FREE} {_DISK}", FREE_DISK),
    (rf"iops|iowait|diskio|blkio|{_DISK} .*(io|reads?|writes?|written)", DISK_IO),
    (_DISK, DISK),
    (rf"{_TIME} .*count", TRAFFIC),
    (rf"(client|outbound|outgoing|upstream|egress|dependency) .*{_TIME}", CALL_LATENCY),
    (rf"{_TIME}|(requests?|response|query|processing|wait) (seconds|time|ms)", LATENCY),
    (r"queue\w*|backlog|pending|waiting|in ?flight|in progress|saturation|lag|pool|busy|concurren\w+", SATURATION),
    (r"threads?|goroutines|fds|sockets?|connections?|conns|active", SATURATION),
    (r"bytes|network|net|packets?|receive\w*|transmit\w*|rx|tx|syscalls?", VOLUME),
    (r"requests?|reqs?|rps|qps|tps|ops|throughput|workload|load|traffic|calls|hits|invocations|handled", TRAFFIC),
)
_COMPILED = [(re.compile(rf"\b(?:{pattern})\b"), measure) for pattern, measure in _RULES]
_WORD = re.compile(r"[pP]\d+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%")
_LONGEST_NAME = 200  # characters that are read; bounds the patterns' work


@lru_cache(maxsize=65536)
def words(metric: str) -> str:
    """`PodLatencyP90(s)` and `pod_latency_p90_s` alike become "pod latency p90 s"."""
    return " ".join(_WORD.findall(metric[:_LONGEST_NAME])).lower().replace("%", "percent")


@lru_cache(maxsize=65536)
def measure_of(metric: str) -> Measure | None:
    return next((measure for pattern, measure in _COMPILED if pattern.search(words(metric))), OTHER)


def is_median(metric: str) -> bool:
    return bool(re.search(r"\b(p?50|median)\b", words(metric)))


def is_percent(metric: str) -> bool:
    return bool(re.search(r"\b(percent\w*|pct)\b", words(metric))) and "percentile" not in words(metric)


def is_ratio(metric: str) -> bool:
    return bool(re.search(r"\b(ratio|fraction|share|utili[sz]ation|util)\b", words(metric)))


def is_named_counter(metric: str) -> bool:
    return bool(re.search(r"\b(total|count|sum|restarts?)$", words(metric)))
