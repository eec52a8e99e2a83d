"""Alerts as they arrive, and the incidents that they are grouped into. These are stored and served."""

from datetime import date
from typing import Generic, Literal, TypeVar

from pydantic import AwareDatetime

from housecall.core.errors import StoreError
from housecall.core.records import Record

Status = Literal["open", "resolved"]
T = TypeVar("T")


class NoSuchIncidentError(StoreError):
    """No incident, or more than one, has the id that was asked for."""


class Delivery(Record):
    """What one webhook said about one alert. It is redacted."""

    source: str
    identity: str  # a digest of what tells this alert from all others, taken before redaction
    fingerprint: str = ""  # the sender's own name for it
    origin: str = ""  # the address that the sending Alertmanager gives as its own
    name: str
    status: Status
    started_at: AwareDatetime | None = None
    ended_at: AwareDatetime | None = None
    service: str | None = None
    namespace: str | None = None
    severity: str = ""
    summary: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    link: str = ""


class Batch(Record):
    deliveries: tuple[Delivery, ...] = ()
    skipped: tuple[str, ...] = ()  # what was wrong with each alert that could not be read
    truncated: int = 0  # alerts that the sender says it left out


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
    ended_because: str = ""  # empty when its source said so
    silenced: bool = False  # as of the last poll of its Alertmanager
    origin: str = ""  # the address that the sending Alertmanager gives as its own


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
    cluster: str = ""  # its alerts' cluster, environment and region labels
    feedback: Literal["", "confirmed", "corrected"] = ""  # what a person said of the latest diagnosis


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
    "undiagnosed",
    "waiting",
    "unmarked",
    "fix",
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
    # True: people are told anew. False: a thread that exists is updated, and none is started. An incident first
    # notifies when it has a diagnosis, cannot have one, or has waited too long for one; after that when it escalates,
    # reopens, or turns out to have another cause. A person's split notifies at once. Noise never does.
    notifies: bool = False


class Page(Record, Generic[T]):
    items: tuple[T, ...]
    total: int  # of all that match, on any page


class Due(Record):
    """A diagnosis that is waiting to be made. The pair is never used for another."""

    incident_id: str
    revision: int


class Day(Record):
    day: date  # in UTC
    alerts: int = 0
    incidents: int = 0
    notifications: int = 0


class RuleCount(Record):
    name: str
    alerts: int
    noise: int  # how many of them joined an incident marked as noise


class Figures(Record):
    """Whole days in UTC, for a scorecard or a handover."""

    days: tuple[Day, ...]  # oldest first, with none left out
    alerts: int
    incidents: int
    notifications: int
    open_incidents: int  # now, whenever they began
    seconds_to_diagnose: float | None  # the median, from the arrival of the first alert
    seconds_to_resolve: float | None  # the median, from the start of the first alert
    noisiest: tuple[RuleCount, ...]
