"""The data calls that a Skill may make. All of them only read."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from housecall.core.records import Record, Window


@dataclass(frozen=True)
class Capability:
    name: str
    meaning: str
    table: str  # the field of `Signals` that it fills
    parameters: tuple[str, ...] = ()
    before: timedelta = timedelta(hours=1)


_REACH = ("before", "after")
_DAY = timedelta(days=1)

CATALOGUE = {
    capability.name: capability
    for capability in (
        # A day, so that five-minute series still have a long baseline.
        Capability("metrics.series", "Metric series", "metrics", ("services", "metrics", "by", *_REACH), _DAY),
        Capability("metrics.query", "Your own PromQL", "metrics", ("promql", "name", "service", *_REACH), _DAY),
        Capability("logs.lines", "Log lines around the event", "logs", ("services", *_REACH)),
        Capability("logs.tail", "The last lines of each container's runs, however old", "logs", ("services", "lines")),
        Capability("traces.spans", "Whole traces that pass through the services", "spans", ("services", *_REACH)),
        Capability("changes.recent", "Releases and other changes", "changes", ("services", *_REACH), _DAY),
        Capability("topology.edges", "Who calls whom", "topology"),
        Capability("kubernetes.state", "Kubernetes objects, their events, and the hosts' services", "cluster"),
    )
}

# Long enough to see that a shift lasts; short enough that a later, unrelated incident stays out.
AFTER = timedelta(minutes=30)
TAIL_LINES = 1000


class Request(Record):
    """A call with its parameters filled in. Equal requests are made once."""

    capability: str
    services: tuple[str, ...] = ()  # globs; none means all
    metrics: tuple[str, ...] = ()
    window: Window | None = None  # None when the event has no time, or the capability none
    lines: int = TAIL_LINES
    before: timedelta | None = None  # only where the Skill chose them: a live source is otherwise asked for less
    after: timedelta | None = None
    by: tuple[str, ...] = ()  # further labels that a live source keeps apart
    promql: str = ""  # with the event's values filled in
    name: str = ""  # the metric that the answer to `promql` becomes
    owner: str = ""  # the component of that answer's series, where their labels name none


def window_around(at: datetime, before: timedelta, after: timedelta) -> Window:
    return Window(start=at - before, end=at + after)
