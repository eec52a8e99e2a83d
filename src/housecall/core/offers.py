"""The fix that a diagnosis offers, and how its success is judged. These are stored."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.actions import Value
from housecall.core.errors import HousecallError, StoreError
from housecall.core.events import Event
from housecall.core.records import Record


class NoOfferError(HousecallError):
    """A diagnosis offers no fix. The message says why."""


class NoSuchFixError(StoreError):
    """No fix, or more than one, has the id that was asked for."""


class Offer(Record):
    """A suggestion, and no more: the policy and an approval decide whether it is ever done."""

    rule: str
    component: str
    action: str
    device: str
    arguments: dict[str, Value] = {}
    summary: str
    expects: dict[str, str] = {}  # readings of the action that must still be as the diagnosis saw them


class Gauge(Record):
    """A metric that had moved when the diagnosis was made."""

    component: str
    kind: str  # of its fact, such as metric.errors
    metric: str
    usual: float
    troubled: float


class Watch(Record):
    """The alerting signal."""

    description: str
    alerts: bool = False  # whether those of the fix's incident must resolve
    gauge: Gauge | None = None
    event: Event = Event()  # the diagnosis's, so that the same Skills ask for the same metrics


class Verification(Record):
    verdict: Literal["pending", "recovered", "not_recovered", "no_data", "unwatched"]
    detail: str
    since: AwareDatetime  # when the last step was done; nothing earlier counts as recovery
    checked_at: AwareDatetime
