"""States what was found as a fact, with its evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.messages import gist
from housecall.core.cluster import Event, Listing, Pod
from housecall.core.facts import Evidence, Fact, Role
from housecall.core.phrases import clip_middle

VERIFIED = 1.0  # both sides were seen, and something is failing now
STRONG = 0.9  # it is failing, and this is its own account of why
LIKELY = 0.8  # the mechanism is there, but its effect or one side of it was not seen
PLAUSIBLE = 0.7  # it fits, and says more than a bare crash does
SUSPECT = 0.6  # enough to name, unless something else explains the trouble
POSSIBLE = 0.4  # worth listing, not worth asserting
BACKGROUND = 0.1  # healthy clusters have these too

QUOTE_LIMIT = 200
DETAIL_LIMIT = 600
LONGEST_AGE = 3e8  # ten years; anything older is a misprint


@dataclass(frozen=True)
class Proof:
    query: str
    detail: str
    source: str = "kubernetes"
    age: float | None = None  # seconds since what it shows began
    logged_by: str = ""  # for a log line, the name that its log goes by


@dataclass(frozen=True)
class Subject:
    """Whom a fact is about, and what to point `kubectl` at."""

    component: str
    namespace: str
    object: str
    pod: str

    def blaming(self, component: str) -> "Subject":
        return replace(self, component=component)


@dataclass(frozen=True)
class Finding:
    subject: Subject
    kind: str
    field: str
    observed: str
    expected: str
    proofs: tuple[Proof, ...]
    strength: float = VERIFIED
    role: Role = "origin"
    explains: tuple[str, ...] = ()
    details: tuple[tuple[str, str], ...] = ()
    began: datetime | None = None  # where the API's own times show it

    def adding(self, details: Mapping[str, str]) -> "Finding":
        return replace(self, details=(*self.details, *details.items()))

    def at(self, strength: float) -> "Finding":
        return replace(self, strength=strength)

    def fact(self, now: datetime | None) -> Fact:
        ages = [proof.age for proof in self.proofs if proof.age is not None and proof.age < LONGEST_AGE]
        subject = self.subject
        return Fact(
            component=subject.component,
            role=self.role,
            kind=self.kind,
            field=self.field,
            observed=clip(self.observed),
            expected=clip(self.expected),
            evidence=tuple(
                Evidence(source=proof.source, query=proof.query, detail=clip(proof.detail, DETAIL_LIMIT))
                for proof in dict.fromkeys(self.proofs)
            ),
            strength=self.strength,
            since=self.began or (now - timedelta(seconds=max(ages)) if now and ages else None),
            details={
                "namespace": subject.namespace,
                "object": subject.object,
                "pod": subject.pod,
                **dict(self.details),
            },
            explains=tuple(sorted(set(self.explains) - {subject.component})),
        )


def found(
    subject: Subject,
    kind: str,
    field: str,
    observed: str,
    expected: str,
    *proofs: Proof | None,
    strength: float = VERIFIED,
    role: Role = "origin",
    explains: Iterable[str] = (),
    **details: str,
) -> Finding:
    kept = tuple(filter(None, proofs))
    return Finding(subject, kind, field, observed, expected, kept, strength, role, (*explains,), (*details.items(),))


def about(app: App, pod: Pod | None = None) -> Subject:
    pod = pod or next(iter([*app.troubled, *app.pods]), None)
    return Subject(app.name, app.namespace, app.reference, f"pod/{pod.name}" if pod else app.reference)


def reported(event: Event | None) -> Proof | None:
    if event is None:
        return None
    repeats = f" x{event.count}" if event.count > 1 else ""
    # The reason comes first, since a short view shows only the start.
    detail = f"{gist(event.message)} (event {event.reason}{repeats} on {event.name})"
    return Proof(event.source, detail, age=event.first_age)


def standing(pod: Pod) -> Proof:
    state = ", not ready" if pod.ready is False else ""
    restarts = f", restart count {pod.restarts}" if pod.restarts else ""
    return Proof(pod.source, f"Pod {pod.name}: {pod.status or 'listed'}{state}{restarts}")


def unlisted(listing: Listing | None, name: str) -> Proof | None:
    return Proof(listing.source, f"No {listing.kind} named {name} is listed") if listing else None


def clip(text: str, limit: int = QUOTE_LIMIT) -> str:
    return clip_middle(" ".join(text.split()), limit)
