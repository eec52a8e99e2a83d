"""The data calls that a Skill may make. All of them only read."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from housecall.core.records import Record, Window


@dataclass(frozen=True)
class Capability:
    name: str
    meaning: str
    parameters: tuple[str, ...] = ()
    before: timedelta = timedelta(hours=1)


CATALOGUE = {
    capability.name: capability
    for capability in (
        # A day, so that five-minute series still have a long baseline.
        Capability("metrics.series", "Metric series", ("services", "metrics", "before", "after"), timedelta(hours=24)),
        Capability("logs.lines", "Log lines around the event", ("services", "before", "after")),
        Capability("logs.tail", "The last lines of each container's runs, however old", ("services", "lines")),
        Capability("traces.spans", "Whole traces that pass through the services", ("services", "before", "after")),
        Capability("changes.recent", "Releases and other changes", ("services", "before", "after"), timedelta(days=1)),
        Capability("topology.edges", "Who calls whom"),
        Capability("kubernetes.state", "Kubernetes objects, their events, and the hosts' services"),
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


def window_around(at: datetime, before: timedelta, after: timedelta) -> Window:
    return Window(start=at - before, end=at + after)
