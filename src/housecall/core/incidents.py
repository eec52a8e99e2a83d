"""Alerts as they arrive, and the incidents that they are grouped into. These are stored and served."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record

Status = Literal["open", "resolved"]


class Episode(Record):
    """One alert, from its start until it is resolved. However often it is delivered, it is one episode."""

    id: str
    source: str  # alertmanager, grafana or pagerduty
    name: str
    status: Status
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    received_at: AwareDatetime
    service: str | None = None
    namespace: str | None = None
    severity: str = ""
    summary: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    link: str = ""  # to the rule; a plain web address or nothing
    incident_id: str | None = None  # None until it is grouped
    joined_because: str = ""


class Incident(Record):
    id: str
    title: str
    status: Status
    severity: str = ""
    opened_at: AwareDatetime  # when its first alert started
    updated_at: AwareDatetime
    resolved_at: AwareDatetime | None = None
    alert_count: int
    firing_count: int
    services: tuple[str, ...] = ()
    noise: str = ""  # why it is thought to need no action; it is still listed
    merged_into: str | None = None
    run_id: str | None = None  # its latest diagnosis, which the next four repeat
    diagnosed_at: AwareDatetime | None = None
    verdict: str | None = None
    component: str | None = None  # only what is asserted
    summary: str = ""
    problem: str = ""  # why it could not be diagnosed


EntryKind = Literal[
    "opened",
    "grew",
    "escalated",
    "diagnosed",
    "merged",
    "split",
    "noise",
    "confirmed",
    "corrected",
    "resolved",
    "reopened",
]


class Entry(Record):
    """A line of the journal, written in the transaction that changed the incident. Notifications follow from it."""

    number: int  # rises, over all incidents
    incident_id: str
    time: AwareDatetime
    kind: EntryKind
    text: str
    actor: str = ""  # empty when Housecall did it by itself
    other_id: str | None = None  # the other incident of a merge or a split
