"""The result of an inspection. It is stored, so a new field needs a default and none may go."""

from typing import Any, ClassVar, Literal

from pydantic import AwareDatetime, Field

from housecall.core.facts import Evidence, Fact
from housecall.core.records import Record, Window
from housecall.core.report import SUMMARY_LIMIT, Explanation, Headline, Passage, Run

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")
FindingVerdict = Literal["noise", "info", "warning", "critical"]
Status = Literal["open", "snoozed", "dismissed", "closed"]
Shelf = Literal["open", "muted", "closed"]  # muted: snoozed, dismissed, or corrected to noise

Points = tuple[tuple[AwareDatetime, float], ...]


class Due(Record):
    """When something runs out or expires. For a forecast, nine times in ten between `earliest` and `latest`."""

    at: AwareDatetime
    earliest: AwareDatetime
    latest: AwareDatetime | None = None  # None: it may never


class Outlook(Record):
    """A series, thinned for drawing, with what is expected of it."""

    title: str
    points: Points
    share: bool = False  # whether 1 is 100%
    limit: float | None = None
    limit_name: str = ""
    forecast: tuple[tuple[AwareDatetime, float, float, float], ...] = ()  # low, likely and high
    usual: Points = ()


class Finding(Record):
    """One risk, followed from inspection to inspection."""

    id: str  # the same in every inspection that finds the same thing
    component: str
    severity: Severity
    summary: str = Field(max_length=SUMMARY_LIMIT)
    evidence: tuple[Evidence, ...]
    kind: str  # of the fact behind it
    namespace: str = ""
    subject: str = ""  # which of the component's disks, certificates or log templates
    status: Status = "open"
    new: bool = False
    worse: bool = False
    checked: bool = True  # False when this inspection lacked the data, so that it is as of `last_seen`
    first_seen: AwareDatetime | None = None  # these two are in the data's time; manifests alone have none
    last_seen: AwareDatetime | None = None
    snoozed_until: AwareDatetime | None = None
    due: Due | None = None
    next_steps: tuple[str, ...] = ()
    also: tuple[str, ...] = ()  # summaries of the findings that were folded into this one
    affected: tuple[str, ...] = ()  # the components of a finding that stands for many
    skill: str = ""
    check: str = ""
    knowledge: tuple[Passage, ...] = ()
    outlook: Outlook | None = None
    verdict: FindingVerdict | None = None  # an engineer's, where a check holds one that fits
    note: str = ""  # that engineer's explanation
    explanation: Explanation | None = None  # a model's, when the finding is new or worse


class Level(Record):
    """How bad a finding is."""

    score: float  # from 0 to 1; it gives the severity
    size: float  # on a scale on which twice as much is materially worse
    parts: tuple[str, ...] = ()  # the kinds of trouble, or the components, that were folded into it


class Tracked(Record):
    """A finding as it is remembered between inspections."""

    finding: Finding
    scope: str  # findings of different scopes never meet
    bundle: str  # where it was last seen
    watch: tuple[str, ...]  # digests of what must be examined before it may close
    witness: str = ""  # digest of the very series that showed it
    level: Level
    told: Level  # the worst that the user has been told
    closed_at: AwareDatetime | None = None  # these two are in the data's time
    returned_at: AwareDatetime | None = None  # when it was last announced as back


class Inspection(Run):
    """What will page next, as of one look."""

    BULK: ClassVar[dict[str, Any]] = {"facts": True, "findings": {"__all__": {"outlook"}}}

    verdict: Literal["findings", "clear", "incomplete"]  # `incomplete`: nothing is open, but not all could be read
    reason: str
    scope: str = ""
    as_of: AwareDatetime | None = None  # the end of the data
    window: Window | None = None  # of the metrics
    findings: tuple[Finding, ...] = ()  # all that are open, worst first
    muted: tuple[Finding, ...] = ()  # still there, but dismissed or snoozed
    closed: tuple[Finding, ...] = ()  # by this inspection
    series: int = 0
    examined: dict[str, int] = {}  # for each topic, how many things had the data to be judged
    facts: tuple[Fact, ...] = ()  # strongest first, whether or not a check named them

    @property
    def headline(self) -> Headline:
        return Headline(verdict=self.verdict, summary=self.reason)
