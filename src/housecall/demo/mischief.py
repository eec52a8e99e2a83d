"""What is done to the shop while the service watches it: by a button, or by the story."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from housecall.api.gating import gate
from housecall.core.gate import GateReport
from housecall.demo.deploying import Deployer
from housecall.demo.errors import DemoError
from housecall.demo.faults import EFFECT, USUAL_SERVICE, inject
from housecall.demo.layout import SERVICES, Fault
from housecall.demo.shop import Change, Shop
from housecall.demo.stage import Stage

CANARY = "checkout"
GATE_INTERVAL, GATE_DEADLINE = timedelta(seconds=5), timedelta(minutes=2)


@dataclass(frozen=True)
class Mischief:
    stage: Stage
    shop: Shop
    deployer: Deployer
    home: Path

    def break_(self, fault: str, service: str = "") -> None:
        if fault not in USUAL_SERVICE or (service and service not in SERVICES):
            raise DemoError("Choose one of the shop's faults, and one of its services.")
        chosen = Fault(fault)
        service = service or USUAL_SERVICE[chosen]
        self.stage.begin(lambda: self._fault(chosen, service), f"Breaking {service}.")

    def release(self, *, defective: bool) -> None:
        def work() -> None:
            self.stage.rest(f"Releasing a canary of {CANARY}")
            self.canary(defective=defective)

        self.stage.begin(work, f"Releasing a canary of {CANARY}.")

    def canary(self, *, defective: bool) -> GateReport:
        """As a pipeline would. A bug is never left running, whatever the gate says."""
        old, began = self.shop.instances(CANARY)[-1], datetime.now(UTC)
        name, self.shop.canary = f"{CANARY} {old.next_version}", (CANARY, old.next_version)
        self._note("release", f"Began to roll out {name}", old.next_version, old.version)
        loser = new = self.shop.launch(CANARY, old.next_version, defective)
        try:
            self.stage.tell(
                f"{name} starts as a canary beside {old.version}, {'with' if defective else 'without'} a bug."
            )
            self.stage.show(f"The gate is judging {name}.", broken=defective)
            report = gate(
                service=CANARY,
                canary=new.version,
                baseline=old.version,
                started_at=began,
                watch=True,
                interval=GATE_INTERVAL,
                deadline=GATE_DEADLINE,
                home=self.home,
                sleep=self.stage.wait,
            )
            loser = old if report.verdict == "pass" and not defective else new
            said = f"The gate said {report.verdict}, and {loser.version} is retired. {report.headline.summary}"
            self.stage.tell(said, f"/gates/{report.id}")
        finally:
            self.shop.retire(loser)
            self.shop.canary = ("", "")
            self.shop.publish()
            if loser is new:
                self._note("rollback", f"Kept {CANARY} {old.version}", old.version, new.version)
            self.stage.disturbed()
        return report

    @contextmanager
    def api_down(self) -> Iterator[None]:
        self.deployer.take_api_down()
        try:
            yield
        finally:
            self.deployer.bring_api_up()

    def versions(self, service: str) -> set[str]:
        return {instance.version for instance in self.shop.instances(service)}

    def _note(self, kind: str, words: str, version: str, previous: str) -> None:
        self.shop.note(Change(datetime.now(UTC), CANARY, kind, f"{words} in place of {previous}", version, previous))

    def _fault(self, fault: Fault, service: str) -> None:
        self.stage.rest(f"Breaking {service}")
        good, released = self.versions(service), fault is Fault.BAD_RELEASE
        lift = inject(self.shop, fault, service)
        done = f"{service} {EFFECT[fault]}{', and the deploy API was taken down' if released else ''}."
        try:
            with self.api_down() if released else nullcontext():
                self.stage.tell(done)
                self.stage.show(f"{done} Housecall is not told what was done.", broken=True)
                self.stage.until(lambda: released and self.versions(service) == good, math.inf)
        except BaseException:
            lift()
            self.stage.tell(f"{service} was mended.")
            raise
        finally:
            self.stage.disturbed()
        self.stage.tell(f"{service} runs its good version again: a fix has rolled it back.", "/fixes")
