"""What is remembered about an incident so that alerts can be grouped into it. It is stored, but never served."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from housecall.core.incidents import Status

# A symptom may be passed up from a callee. A fault is the component's own, and may hurt its callers. A chore, such as a
# filling disk or a failed job, hurts no caller yet. The last two kinds are about the monitoring.
Nature = Literal["symptom", "fault", "chore", "monitoring", "heartbeat"]


class Strand(NamedTuple):
    """One rule firing on one component. A thousand replicas' alerts are one strand for each node that they name."""

    subject: str  # the component; failing that the host, or the rule
    namespace: str
    rule: str
    node: str
    nature: Nature


class Starts(NamedTuple):
    """Of a strand's alerts."""

    first: datetime
    latest: datetime


Strands = dict[Strand, Starts]


def _to_pairs(strands: Strands) -> list[tuple[tuple[str, ...], tuple[datetime, ...]]]:
    return list(strands.items())


def _from_pairs(pairs: list[list[list[str]]]) -> Strands:
    return {Strand._make(strand): Starts._make(map(datetime.fromisoformat, starts)) for strand, starts in pairs}


@dataclass
class Memory:
    version: Literal[1] = 1
    origin: str = ""  # tells clusters apart where no label does
    strands: Annotated[Strands, PlainValidator(_from_pairs), PlainSerializer(_to_pairs)] = field(default_factory=dict)
    flapping: list[Strand] = field(default_factory=list)
    widespread: list[str] = field(default_factory=list)  # rules that join it wherever they fire
    storm: bool = False  # it was gathered from more incidents than anyone could read, whatever their rules
    covered: list[str] = field(default_factory=list)  # subjects that another diagnosis would say nothing new about
    explained: list[str] = field(default_factory=list)  # subjects that its asserted cause accounts for
    together: list[str] = field(default_factory=list)  # subjects that a person merged, which no diagnosis may split off
    apart: list[str] = field(default_factory=list)  # incidents that a diagnosis told from this one
    by_hand: bool = False  # a person split it, so it is never merged unasked
    announced: bool = False
    noise_by: Literal["", "flapping", "lesson", "heartbeat", "person", "correction"] = ""
    never_noise: bool = False  # a person said so
    diagnoses: int = 0
    failures: int = 0  # of diagnoses, in a row
    told: str = ""  # the cause that people were last told of
    grew_at: datetime | None = None  # when the journal last said so


@dataclass
class Case:
    """An incident while it is being changed. The fields that `Incident` has too mean the same."""

    id: str
    opened_at: datetime
    created_at: datetime  # when its first alert arrived
    updated_at: datetime
    title: str = ""
    status: Status = "open"
    severity: str = ""
    resolved_at: datetime | None = None
    alert_count: int = 0
    firing_count: int = 0
    services: tuple[str, ...] = ()
    cluster: str = ""
    noise: str = ""
    merged_into: str | None = None
    run_id: str | None = None
    diagnosed_at: datetime | None = None
    first_diagnosed_at: datetime | None = None
    verdict: str | None = None
    component: str | None = None
    summary: str = ""
    problem: str = ""
    feedback: str = ""
    revision: int = 1  # of the next diagnosis
    due_at: datetime | None = None  # of the next diagnosis
    announce_at: datetime | None = None  # when people are told even without one
    memory: Memory = field(default_factory=Memory)
