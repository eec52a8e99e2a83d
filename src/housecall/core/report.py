"""The result of a diagnosis. It is stored, so a new field needs a default and none may go."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

from pydantic import AwareDatetime, Field

from housecall.core.events import Event
from housecall.core.facts import Evidence, Fact
from housecall.core.offers import Offer
from housecall.core.records import Record, Window
from housecall.core.spending import Spend

SUMMARY_LIMIT = 300

Verdict = Literal["cause_found", "inconclusive", "no_fault"]
Outcome = Literal["data", "empty", "partial", "failed"]


class SourceStatus(Record):
    """How one file or source answered."""

    name: str
    outcome: Outcome
    rows: int = 0
    query: str = ""
    detail: str = ""  # for partial and failed: what was lost, and why
    capability: str = ""  # what a live source was asked for; empty for a file
    metric: str = ""  # the name that a Skill gave to its own query

    @property
    def entry(self) -> str:
        """A live source's name in the configuration. One that is asked several things adds each topic in brackets."""
        return self.name.partition(" (")[0]


class Health(Record):
    """The result of checking one live source."""

    name: str
    ok: bool
    detail: str  # what it holds, or else what is wrong and how to mend it


class CallStatus(Record):
    """How one of a Skill's data calls went."""

    capability: str
    parameters: dict[str, str] = {}
    required: bool
    outcome: Outcome
    rows: int = 0
    detail: str = ""


class SkillRun(Record):
    name: str
    version: str
    origin: Literal["built-in", "user"]
    ran: bool  # False when a required call gave nothing
    why: str  # why it matched, or why it was set aside
    calls: tuple[CallStatus, ...] = ()
    findings: int = 0


class Passage(Record):
    """A piece of knowledge that a Skill attached to a finding."""

    source: str
    title: str
    text: str


class Placement(Record):
    """The one workload in the cluster that has a component's name."""

    namespace: str
    kind: str
    replicas: int | None = None


class Cause(Record):
    """One suspect of a diagnosis, with the evidence for it."""

    component: str
    summary: str = Field(max_length=SUMMARY_LIMIT)  # one mechanism
    confidence: float = Field(ge=0, le=1)
    evidence: tuple[Evidence, ...]
    since: AwareDatetime | None = None
    next_steps: tuple[str, ...] = ()  # plain text; commands stand in backticks
    also: tuple[str, ...] = ()  # summaries of the component's other findings
    affected: tuple[str, ...] = ()  # components whose trouble this explains
    skill: str = ""
    check: str = ""
    knowledge: tuple[Passage, ...] = ()
    workload: Placement | None = None


class Lookup(Record):
    """A further call that a model asked for."""

    capability: str
    service: str = ""
    name: str = ""  # a metric, or a word in log lines
    outcome: Outcome
    detail: str = ""


class Explanation(Record):
    """What a model said. Only `text` is in its words: the evidence is quoted from the run."""

    model: str  # its name in the configuration
    text: str = ""  # the sentences that the cited evidence bears out
    evidence: tuple[Evidence, ...] = ()
    knowledge: tuple[Passage, ...] = ()
    dropped: int = 0  # the sentences that it does not
    promoted: str = ""  # the lead that the model moved to the front
    lookups: tuple[Lookup, ...] = ()
    cut: tuple[str, ...] = ()  # what the model was not shown
    spend: Spend = Spend()
    reused: bool = False  # paid for by an earlier run
    receipts: tuple[str, ...] = ()  # of the advice from memory that the model was shown


class Chart(Record):
    """One series, thinned for drawing."""

    component: str
    title: str
    points: tuple[tuple[AwareDatetime, float], ...]
    usual: float | None = None  # its level before the onset


class Moment(Record):
    time: AwareDatetime
    kind: Literal["change", "onset", "alert", "finding"]
    component: str = ""
    text: str


class Edge(Record):
    caller: str
    callee: str


class Headline(Record):
    """A run in one line."""

    verdict: str
    component: str | None = None  # only what is asserted: a lead must not pass for a cause
    summary: str


class Run(Record):
    """What the result of any agent holds."""

    BULK: ClassVar[dict[str, Any]] = {}  # the fields that JSON output leaves out unless all is asked for

    version: Literal[1] = 1
    id: str
    created_at: AwareDatetime
    bundle: str  # its file or folder name, or `live`
    event: Event = Event()
    skills: tuple[SkillRun, ...] = ()
    sources: tuple[SourceStatus, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    @abstractmethod
    def headline(self) -> Headline: ...


class Report(Run):
    """A diagnosis: the verdict, and the causes with the likeliest first."""

    BULK: ClassVar[dict[str, Any]] = {"facts": True, "charts": {"__all__": {"points"}}}

    verdict: Verdict
    reason: str  # one sentence on why this verdict
    causes: tuple[Cause, ...] = ()  # best first
    onset: AwareDatetime | None = None  # None when the data shows no moment of change
    baseline: Window | None = None  # the time taken as normal
    window: Window | None = None  # the time compared with it
    timeline: tuple[Moment, ...] = ()
    charts: tuple[Chart, ...] = ()
    graph: tuple[Edge, ...] = ()
    facts: tuple[Fact, ...] = ()  # strongest first, whether or not a check named them
    explanation: Explanation | None = None
    proposed: tuple[str, ...] = ()  # notices of Skills that were drafted or mended; commands stand in backticks
    offer: Offer | None = None  # what `housecall fix` would do about the cause

    @property
    def headline(self) -> Headline:
        if self.verdict == "cause_found" and self.causes:
            return Headline(verdict=self.verdict, component=self.causes[0].component, summary=self.causes[0].summary)
        return Headline(verdict=self.verdict, summary=self.reason)
