"""Signs that the data is not what its user takes it for."""

import re
from collections.abc import Sequence
from datetime import datetime
from difflib import get_close_matches

from housecall.analysis.periods import STALE
from housecall.analysis.study import Study
from housecall.core.bundle import Bundle
from housecall.core.catalogue import AFTER
from housecall.core.events import Event
from housecall.core.phrases import first_few
from housecall.core.report import SourceStatus
from housecall.core.times import minute_of


def uncovered(bundle: Bundle, event: Event) -> list[str]:
    """A warning for each table that has rows, but none near the event. The usual reason is a wrong time zone."""
    signals, moment = bundle.signals, event.at or bundle.now
    tables = {"metrics": signals.metrics["time"], "spans": signals.spans["start"]}
    # A cluster's logs are read however old they are, and with no alert a log may just be quiet.
    if event.at and not signals.cluster:
        tables["logs"] = signals.logs["time"]
    warnings = []
    for name, times in tables.items():
        first, last = times.min(), times.max()
        if not (moment and isinstance(first, datetime) and isinstance(last, datetime)):
            continue
        if moment - last > STALE or first - moment > AFTER:
            warnings.append(
                f"The {name} table runs from {first:%Y-%m-%d %H:%M} to {minute_of(last)}, and so does not "
                f"cover {minute_of(moment)}. Times with no offset are read as UTC."
            )
    return warnings


def unread(sources: Sequence[SourceStatus]) -> list[str]:
    """What a live source that answered in full says it left alone. A fault may show only there."""
    remarks = [
        f"{source.name}: {remark}."
        for source in sources
        if source.capability and source.outcome == "data"
        for remark in source.detail.split("; ")
        if " not read" in remark
    ]
    # Two calls to one source say the same with other counts.
    return list({re.sub(r"\d[\d,]*", "", remark): remark for remark in remarks}.values())


def misnamed(study: Study, event: Event) -> list[str]:
    """Names are matched exactly, so one that is spelt two ways is two components."""
    if not study.services:
        return []
    mapped = {name for edge in study.graph.edges for name in edge}
    known, warnings = first_few(sorted(study.services)), []
    if event.service and event.service not in study.services | mapped:
        near = get_close_matches(event.service, study.services | mapped, n=1)
        instead = f". Did you mean {near[0]}?" if near else f"; it has {known}."
        warnings.append(f"The data has no service {event.service}{instead}")
    if mapped and mapped.isdisjoint(study.services):
        warnings.append(f"The call graph names {first_few(sorted(mapped))}, not {known}. Names must match exactly.")
    return warnings
