"""What the service's workflows do. Any of these may run twice, since an interrupted step starts again."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NoReturn

from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.incidents import Episode, NoSuchIncidentError
from housecall.incidents.investigating import investigate
from housecall.incidents.notify.delivery import post_handover
from housecall.store import Store
from housecall.store.retention import expire
from housecall.store.settings import Retention
from housecall.workflows.isolation import Children, JobError

CHILD = "housecall.incidents.service.child"
STALE_HANDOVER = timedelta(hours=4)  # one that was missed by more than this would reach the wrong shift
FIRST_HANDOVER, LONGEST_HANDOVER = timedelta(days=1), timedelta(days=7)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Jobs:
    store: Store
    settings: Settings
    children: Children
    clock: Callable[[], datetime]
    time_limit: timedelta
    keep: Retention
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)

    def diagnose(self, incident_id: str, revision: int) -> None:
        if not self.awaits(incident_id, revision):
            return
        if not self.settings.config.sources:  # it has only to say so, which is not worth a process
            investigate(self.store, self.settings, incident_id, revision, self.clock())
            return
        try:
            self._isolated("diagnosis", incident_id=incident_id, revision=revision, now=self.clock().isoformat())
        except JobError as error:
            self.give_up(incident_id, revision, f"The diagnosis {error}")
        else:
            self.outcomes["diagnosis", "failed" if self.store.incidents.get(incident_id).problem else "done"] += 1

    def awaits(self, incident_id: str, revision: int) -> bool:
        try:
            return self.store.incidents.case(incident_id).revision == revision
        except NoSuchIncidentError:  # a backup from before it has been restored
            return False

    def give_up(self, incident_id: str, revision: int, why: str) -> None:
        """Count it as one of the incident's few tries, and say so on the incident."""

        def fail(_: Episode) -> NoReturn:
            raise HousecallError(why)

        investigate(self.store, self.settings, incident_id, revision, self.clock(), diagnoser=fail)
        _log.error("Incident %s: %s", incident_id, why)
        self.outcomes["diagnosis", "failed"] += 1

    def inspect(self, planned: datetime, name: str, service: str | None, namespace: str | None) -> None:
        self._scheduled("inspection", planned, name, service=service, namespace=namespace)

    def train(self, planned: datetime) -> None:
        self._scheduled("training", planned, "training", now=self.clock().isoformat())

    def hand_over(self, planned: datetime) -> None:
        from housecall.incidents.handover import handover  # it loads Polars, which the start must not wait for

        last = self.store.workers.last_fired("handover") or planned - FIRST_HANDOVER
        if planned <= last or self.clock() - planned > STALE_HANDOVER:
            return
        post_handover(self.store, self.settings, handover(self.store, max(last, planned - LONGEST_HANDOVER), planned))
        self.store.workers.note_fired("handover", planned)
        self.outcomes["handover", "done"] += 1

    def expire(self, planned: datetime) -> None:
        began, last = self.clock(), self.store.workers.last_fired("retention")
        if last and planned <= last:
            return
        removed: Counter[str] = Counter()
        for subject, count in expire(self.store, self.keep, began):
            removed[subject] += count
            self.children.check_open()
        if removed := +removed:
            _log.info("Retention removed %s", ", ".join(f"{subject}: {count}" for subject, count in removed.items()))
        self.store.workers.note_fired("retention", began)
        self.outcomes["retention", "done"] += 1

    def _scheduled(self, job: str, planned: datetime, name: str, **details: Any) -> None:
        """One run stands for all that were missed before it began."""
        began, last = self.clock(), self.store.workers.last_fired(name)
        if last and planned <= last:
            return
        try:
            self._isolated(job, **details)
        except JobError as error:
            _log.error("The scheduled %s %s", job, error)
            self.outcomes[job, "failed"] += 1
        else:
            self.outcomes[job, "done"] += 1
        self.store.workers.note_fired(name, began)

    def _isolated(self, job: str, **details: Any) -> None:
        order = {"job": job, "home": str(self.settings.home), "config": str(self.settings.path), **details}
        self.children.run(CHILD, order, self.time_limit)
