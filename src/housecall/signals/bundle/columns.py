"""The names under which people and tools write each column, best first."""

import re
from collections.abc import Sequence
from functools import lru_cache

from housecall.core.tables import CITATIONS
from housecall.signals.labels import SERVICE_LABELS, WORKLOAD_LABELS

_TIME = "time timestamp datetime ts eventtime timeunixnano timegenerated epoch unixtime date when createdat"
_SERVICE = f"{' '.join(SERVICE_LABELS)} resourceservicename svc component {' '.join(WORKLOAD_LABELS)} job"
_INSTANCE = "instance pod podname k8spodname host hostname"
_IDS = {"trace_id": "traceid trace", "span_id": "spanid span"}

ALIASES = {
    "metrics": {
        "time": _TIME,
        "service": _SERVICE,
        "metric": "metric metricname name measurement series",
        "value": "value val metricvalue",
        "instance": _INSTANCE,
        "version": "version",
        "caller": "caller",
        "callee": "callee",
    },
    "logs": {
        "time": _TIME,
        "service": _SERVICE,
        "message": "message msg line log body text content logmessage",
        "level": "level severity loglevel severitytext levelname lvl detectedlevel",
        "instance": _INSTANCE,
        **_IDS,
        "container": "container",
        "run": "run",
    },
    "spans": {
        "trace_id": _IDS["trace_id"],
        "span_id": _IDS["span_id"] + " id",
        "parent_id": "parentid parentspanid parent",
        "service": _SERVICE,
        "operation": "operation operationname spanname name op",
        "start": f"start starttime starttimeunixnano startedat {_TIME}",
        "duration_ms": "durationms duration durationmillis latency elapsed",
        "end": "end endtime endtimeunixnano",
        "status": "status statuscode otelstatuscode",
        "instance": _INSTANCE,
    },
    "changes": {
        "time": _TIME,
        "service": _SERVICE,
        "kind": "kind type changetype category",
        "description": "description message summary text change details title",
    },
    "topology": {
        "caller": "caller source from client parent src",
        "callee": "callee target to server child dst destination",
    },
    "citations": {name: name for name in CITATIONS},
}

# A unit or zone after a name, as in `duration_us`, `Duration (ms)` or `Time (UTC)`.
_SUFFIX = re.compile(r"(?:unix|epoch)?(?:utc|gmt|iso|[mun]?s|secs?|seconds|(?:milli|micro|nano)(?:s|seconds)?)?")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower().replace("µ", "u"))


def find_columns(table: str, header: Sequence[str]) -> dict[str, int]:
    """The position of each column that the header has."""
    names = [plain(re.sub(r"\((?:UTC|GMT) ?[+-][\d:]+\)", "", name)) for name in header]
    found: dict[str, int] = {}
    for column, aliases in ALIASES[table].items():
        timed = column in ("time", "start", "end", "duration_ms")
        places = [header.index(column)] if column in header else []
        places += [
            place
            for alias in map(plain, aliases.split())
            for place, name in enumerate(names)
            if name == alias or (timed and name.startswith(alias) and _SUFFIX.fullmatch(name, len(alias)))
        ]
        if free := [place for place in places if place not in found.values()]:
            found[column] = free[0]
    return found
