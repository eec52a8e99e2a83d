"""What an agent is asked about."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record

Scene = Literal["diagnose", "gate", "inspect"]


class Alert(Record):
    """The alert that a webhook body is about: of several, the firing one that started first."""

    name: str
    started_at: AwareDatetime | None = None
    ended_at: AwareDatetime | None = None
    service: str | None = None
    namespace: str | None = None
    summary: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    expression: str = ""  # the rule's PromQL, where the body's link to Prometheus gives it


class Release(Record):
    """A rollout. `baseline` and `canary` are values of the `version` label."""

    service: str
    baseline: str | None = None
    canary: str | None = None
    started_at: AwareDatetime | None = None


class Focus(Record):
    """What a user said about where to look. It takes the place of the alert's own values."""

    at: AwareDatetime | None = None
    service: str | None = None
    namespace: str | None = None

    def over(self, other: "Focus") -> "Focus":
        """This one, with its blanks filled from the other."""
        return Focus(
            at=self.at or other.at,
            service=self.service or other.service,
            namespace=self.namespace or other.namespace,
        )


class Event(Record):
    """One question to an agent. Skills match on it and fill their calls from it."""

    scene: Scene = "diagnose"
    alert: Alert | None = None
    release: Release | None = None
    at: AwareDatetime | None = None  # near the onset; None leaves the whole search to the data
    service: str | None = None
    namespace: str | None = None
