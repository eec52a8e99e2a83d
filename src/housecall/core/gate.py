"""The result of judging a release. It is stored, so a new field needs a default and none may go."""

from typing import Any, ClassVar, Literal

from pydantic import AwareDatetime

from housecall.core.facts import Evidence
from housecall.core.records import Record, Window
from housecall.core.report import Headline, Passage, Report, Run

GateVerdict = Literal["pass", "fail", "hold"]
Signal = Literal["errors", "latency", "cpu", "memory", "saturation", "downtime", "restarts", "logs", "custom"]
Unit = Literal["share", "seconds", "bytes", "cores", "hourly", "number"]

# own:     what the service measures of itself.
# calls:   what it measures of its calls to others.
# callers: what others measure of their calls to it.
View = Literal["own", "calls", "callers"]
Against = Literal["baseline", "before"]

# worse:   shown to be beyond its tolerance. It fails the release.
# suspect: probably beyond it, but not shown to be, or not shown to be the release's doing. It holds the release.
# unsure:  too little seen to rule harm out. It holds the release if the comparison is required.
# shared:  worse than before, but so is the baseline.
Status = Literal["worse", "suspect", "unsure", "shared", "ok"]

Points = tuple[tuple[AwareDatetime, float], ...]


class Comparison(Record):
    """One measure of the new version beside the old. All levels are in `unit`."""

    signal: Signal
    view: View = "own"
    subject: str  # what was compared, in words
    metric: str  # for logs, the template
    part: str = ""  # the route, caller or callee; empty for the whole service
    against: Against
    status: Status
    required: bool = False  # a pass needs it to be ok
    summary: str
    unit: Unit
    baseline: float
    canary: float
    allowed: float  # the canary's level may reach this
    limit: float | None = None  # a pass must rule this level out
    at_best: float | None = None  # bounds on the canary's level that hold however often they are computed
    at_worst: float | None = None
    samples: int = 0
    requests: int | None = None
    more: float | None = None  # how many times the data so far would settle it, if the levels stay
    evidence: tuple[Evidence, ...] = ()
    baseline_points: Points = ()  # only for the comparisons that are drawn
    canary_points: Points = ()

    @property
    def harmless(self) -> bool:
        """Whether it lets a release pass."""
        return self.status == "ok" or (self.status in ("unsure", "shared") and not self.required)


class Wait(Record):
    """About how much more a verdict needs, if the levels stay as they are."""

    seconds: int
    requests: int | None = None


class GateReport(Run):
    """Whether a release may go on, and the comparisons behind that."""

    BULK: ClassVar[dict[str, Any]] = {
        "comparisons": {"__all__": {"baseline_points", "canary_points"}},
        "diagnosis": Report.BULK,
    }

    verdict: GateVerdict
    reasons: tuple[str, ...] = ()  # the weightiest first
    against: Against | None = None
    window: Window | None = None  # the time judged, warm-up excluded
    requests: int | None = None  # that the new version served in it; None where nothing counts them
    wait: Wait | None = None
    next_steps: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()  # worst first
    looks: int = 1  # how often `--watch` judged
    diagnosis: Report | None = None  # on a fail
    knowledge: tuple[Passage, ...] = ()  # what engineers said of like releases

    @property
    def title(self) -> str:
        """The release that was judged."""
        canary = self.event.release.canary if self.event.release else None
        return " ".join(filter(None, [self.event.service, canary]))

    @property
    def headline(self) -> Headline:
        return Headline(verdict=self.verdict, summary=" ".join(self.reasons[:1]))
