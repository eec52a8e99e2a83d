"""The API shows only the present. This says when that is too late for an event, and what the report must then admit."""

from collections.abc import Sequence

from housecall.analysis.kubernetes.stating import SUSPECT
from housecall.core.catalogue import AFTER
from housecall.core.cluster import Cluster
from housecall.core.events import Event
from housecall.core.facts import Fact
from housecall.core.phrases import first_few
from housecall.core.records import Window
from housecall.core.times import minute_of

MOST_NAMED = 5


def earlier_time(cluster: Cluster, event: Event) -> Window | None:
    """The event's time, if it was over when the cluster was read. Recorded `kubectl` output is taken as its own."""
    if not (cluster.read_at and event.at):
        return None
    end = event.at + AFTER
    if event.alert and event.alert.ended_at and event.alert.ended_at > event.at:
        end = min(end, event.alert.ended_at)
    return Window(start=event.at, end=end) if cluster.read_at > end else None


def caveats(cluster: Cluster, then: Window, stated: Sequence[Fact], present: Sequence[Fact]) -> list[str]:
    """`stated` are the facts that reach back to the event, and `present` those that hold now."""
    read, end = (minute_of(time) for time in (cluster.read_at or then.end, then.end))
    notes = [
        f"Kubernetes state is as of {read}, not as it was at the event. "
        f"A fault counts only if it shows that it had begun by {end}; one that has been mended cannot be seen."
    ]
    old = {fact.component for fact in stated if fact.strength >= SUSPECT}
    new: dict[str, str] = {}
    for fact in present:
        if fact.strength >= SUSPECT and fact.component not in old:
            new.setdefault(fact.component, f"{fact.component} ({fact.kind})")
    if new:
        notes.append(
            f"Wrong now, with no sign that it was then: {first_few(list(new.values()), MOST_NAMED)}. "
            "Diagnose without --at or --alert to see why."
        )
    return notes
