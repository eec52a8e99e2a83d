"""What the chapters share: the shop, the doors to Housecall, and whoever is watching."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, TypeVar

from housecall.control.live.meter import Meter
from housecall.core.incidents import Incident, Page
from housecall.demo.crowd import Crowd
from housecall.demo.desk import Desk
from housecall.demo.errors import DemoError
from housecall.demo.mischief import Mischief
from housecall.demo.stage import Stage

PATIENCE = 180.0  # seconds for what takes twenty, unless the machine is swamped
APPROVAL_WAIT = 120.0  # seconds that a person who has signed in is given

T = TypeVar("T")
Outcome = Literal["playing", "done", "missed", "called off"]


@dataclass
class Act:
    """A chapter as it went. Its lines are a slice of the stage's history."""

    first: int
    last: int | None = None
    outcome: Outcome = "playing"


@dataclass
class Shift:
    stage: Stage
    mischief: Mischief
    desk: Desk
    crowd: Crowd
    meter: Meter | None  # the stabiliser's, where there is no Prometheus
    announce: Callable[[str], object]
    watched: threading.Event = field(default_factory=threading.Event)  # set once somebody has signed in
    acts: list[Act] = field(default_factory=list)
    broken: ExitStack = field(default_factory=ExitStack)  # closing it mends the shop
    began: datetime = field(default_factory=lambda: datetime.now(UTC))  # the latest trouble
    incident: Incident | None = None  # of that trouble

    def open_chapter(self, title: str) -> None:
        self.acts.append(Act(len(self.stage.history)))
        self.stage.show(f"{title}.")
        self.announce(title)

    def close_chapter(self, outcome: Outcome) -> None:
        self.acts[-1].last, self.acts[-1].outcome = len(self.stage.history), outcome

    def calm_down(self, before: str) -> None:
        """Mend what is broken, and wait for a baseline."""
        self.broken.close()
        self.stage.rest(before)
        self.broken.callback(self.stage.disturbed)
        self.began, self.incident = datetime.now(UTC), None

    def wait_for(self, what: str, look: Callable[[], T | None]) -> T:
        if found := self.stage.until(look, PATIENCE):
            return found
        raise DemoError(f"There was no {what} within {PATIENCE:g} s.")

    def incidents(self) -> list[Incident]:
        """Those of the latest trouble, the loudest first."""
        listed = self.desk.get(Page[Incident], "/incidents").items
        own = [each for each in listed if each.opened_at >= self.began and not each.merged_into]
        return sorted(own, key=lambda each: -each.alert_count)

    def diagnosed(self) -> Incident:
        self.stage.show("Waiting for alerts, and for Housecall's diagnosis. It is not told what was done.", broken=True)
        self.incident = self.wait_for(
            "diagnosed incident", lambda: next((each for each in self.incidents()[:1] if each.run_id), None)
        )
        return self.incident

    def approval(self, what: str, page: str, given: Callable[[], T | None], give: Callable[[], object]) -> T:
        """From the person, if there is one and they answer in time. Otherwise the demo gives it, in its own name."""
        why = "Nobody has signed in"
        if self.watched.is_set():
            self.stage.tell(f"Housecall changes nothing unasked. Approve {what} in the console.", page)
            deadline, why = time.monotonic() + APPROVAL_WAIT, f"Nobody answered in {APPROVAL_WAIT:g} s"
            while not given() and (left := deadline - time.monotonic()) > 0:
                words = f"Approve {what}. If you do not, the demo does in {math.ceil(left)} s."
                self.stage.show(words, broken=True, approval=page)
                self.stage.wait(1)
        if not given():
            self.stage.tell(f"{why}, so the demo approves {what} itself. Housecall would have gone on waiting.")
            give()
        return self.wait_for("approval", given)


def verdict(incident: Incident) -> str:
    named = f"Housecall blames {incident.component}." if incident.component else "Housecall names no cause."
    return f"{named} {incident.summary}"


def page_of(incident: Incident) -> str:
    return f"/incidents/{incident.id}"
