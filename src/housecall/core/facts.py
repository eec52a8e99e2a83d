"""Facts: what analysis saw, in one form that any Skill's checks can judge."""

from typing import Literal

from pydantic import AwareDatetime, Field

from housecall.core.records import Record, Window

# origin:  about the component's own state, so no dependency can be behind it (its CPU, its configuration).
# symptom: may be inherited from something that the component depends on (its latency, its errors).
# context: neither good nor bad in itself (a release, more traffic).
Role = Literal["origin", "symptom", "context"]

# Links end up in pages, so nothing but a plain web address will do.
WEB_ADDRESS = r"^https?://[A-Za-z0-9\-._~:/?#\[\]!$&'()*+,;=%]+$"


class Evidence(Record):
    """Enough for a person to find the same thing in the source."""

    source: str  # metrics, logs, spans, changes or kubernetes
    query: str  # the selector, command line or file that was read
    detail: str  # the numbers, or the quoted line
    window: Window | None = None
    selection: str = ""  # when `query` is in a live source's own language: which part of its answer is meant
    link: str = Field(default="", pattern=f"^$|{WEB_ADDRESS}")  # to the source's own web page


class Fact(Record):
    component: str  # a service or workload, node/<name> or namespace/<name>
    role: Role
    kind: str  # the name of a FactKind
    field: str  # the metric, log template, operation or object field concerned
    observed: str
    expected: str
    evidence: tuple[Evidence, ...] = Field(min_length=1)
    strength: float = Field(default=1.0, ge=0, le=1)  # how surely this is real, current and out of the ordinary
    factor: float | None = Field(default=None, gt=1)  # how many times worse, where that can be said
    since: AwareDatetime | None = None
    details: dict[str, str] = {}  # further values for checks and their summaries, as its FactKind lists them
    explains: tuple[str, ...] = ()  # other components whose trouble follows from this fact


class FactKind(Record):
    """An entry in the vocabulary that checks are written in."""

    name: str  # <family>.<what>, such as metric.cpu or probe.port
    meaning: str
    details: tuple[str, ...] = ()
