"""What is done to the shop while the console shows it: one thing at a time, with a rest in between."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from housecall.api.authoring import new_skill
from housecall.api.gating import gate
from housecall.api.inspecting import inspect
from housecall.core.errors import HousecallError
from housecall.demo.deploying import Deployer
from housecall.demo.errors import DemoError
from housecall.demo.faults import EFFECT, USUAL_SERVICE, inject
from housecall.demo.layout import SERVICES, Fault
from housecall.demo.shop import Change, Shop

CANARY = "checkout"
LOOK_SECONDS = 0.5
GATE_INTERVAL, GATE_DEADLINE = timedelta(seconds=4), timedelta(minutes=2)

_log = logging.getLogger(__name__)


class _CalledOffError(Exception):
    """The shop is to be mended, or the demo is over."""


@dataclass(frozen=True)
class Scene:
    """What is going on."""

    words: str = "The shop is trading normally."
    busy: bool = False
    broken: bool = False


class Stage:
    def __init__(self, shop: Shop, home: Path, rest: float, deployer: Deployer | None = None) -> None:
        self._deployer = deployer
        self.scene = Scene()
        self.history: list[tuple[datetime, str, str]] = []  # when, what, and the page that shows it
        self._shop, self._home, self._rest = shop, home, rest
        self._calm_since = time.monotonic()
        self._called_off = threading.Event()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None

    def open(self) -> None:
        """Give every page something real to show."""
        self._begin(self._opening, f"Inspecting the shop, and releasing a faulty canary of {CANARY}")

    def break_(self, fault: str, service: str = "") -> None:
        if fault not in USUAL_SERVICE or (service and service not in SERVICES):
            raise DemoError("Choose one of the shop's faults, and one of its services.")
        chosen = Fault(fault)
        service = service or USUAL_SERVICE[chosen]
        self._begin(lambda: self._fault(chosen, service), f"Breaking {service}")

    def release(self, *, defective: bool) -> None:
        self._begin(lambda: self._canary(defective=defective), f"Releasing a canary of {CANARY}")

    def mend(self) -> None:
        """Returns once the shop is as it was."""
        with self._starting:
            self._called_off.set()
            if self._thread:
                self._thread.join()

    def _begin(self, work: Callable[[], object], words: str) -> None:
        with self._starting:
            if self.scene.busy:
                raise DemoError("One thing at a time. Mend the shop first, or wait for the gate's verdict.")
            self._called_off.clear()
            self.scene = Scene(f"{words}.", busy=True)
            self._thread = threading.Thread(target=self._play, args=(work, words), daemon=True)
            self._thread.start()

    def _play(self, work: Callable[[], object], words: str) -> None:
        try:
            while (left := self._calm_since + self._rest - time.monotonic()) > 0:
                self.scene = Scene(f"{words} in {left:.0f} s, once there is normal trade to compare with.", busy=True)
                self._wait(min(left, 1))
            self.scene = Scene(f"{words}.", busy=True)
            try:
                work()
            finally:
                self._calm_since = time.monotonic()
        except _CalledOffError:
            pass
        except HousecallError as error:
            _log.warning("The demo could not go on: %s", error)
            self._tell(f"That failed: {error}")
        except Exception as error:  # noqa: BLE001 - the thread's boundary; the page must not go on as if all were well
            _log.exception("The demo could not go on")
            self._tell(f"That failed with {type(error).__name__}. The terminal has the details.")
        finally:
            self.scene = Scene()

    def _opening(self) -> None:
        inspection = inspect(home=self._home)
        self._tell(f"Housecall inspected the shop: {inspection.reason}", "/findings")
        self._wait(0)
        run = self._canary(defective=True)
        proposal = new_skill(CANARY, run=run, home=self._home, use_model=False, author="demo")
        self._tell(f"Housecall drafted a Skill for {CANARY} from what the gate read.", f"/proposals/{proposal.id}")

    def _fault(self, fault: Fault, service: str) -> None:
        good, deployer = self._versions(service), self._deployer if fault is Fault.BAD_RELEASE else None
        lift = inject(self._shop, fault, service)
        done = f"{service} {EFFECT[fault]}{', and the deploy API was taken down' if deployer else ''}."
        with ExitStack() as outage:
            if deployer:
                deployer.take_api_down()
                outage.callback(deployer.bring_api_up)
            self._tell(done)
            self.scene = Scene(f"{done} Housecall is not told what was done.", busy=True, broken=True)
            while not self._called_off.wait(LOOK_SECONDS):
                if deployer and self._versions(service) == good:
                    self._tell(f"{service} runs its good version again: a fix has rolled it back.", "/fixes")
                    return
        lift()
        self._tell(f"{service} was mended.")

    def _versions(self, service: str) -> set[str]:
        return {instance.version for instance in self._shop.instances(service)}

    def _canary(self, *, defective: bool) -> str:
        """Returns the gate's run."""
        old, began = self._shop.instances(CANARY)[-1], datetime.now(UTC)
        name = f"{CANARY} {old.next_version}"
        self._shop.changes.append(Change(began, CANARY, "release", f"Deployed {name} beside {old.version}"))
        loser = new = self._shop.launch(CANARY, old.next_version, defective)
        try:
            self._tell(f"{name} was started beside {old.version}, {'with' if defective else 'without'} a bug.")
            self.scene = Scene(f"The gate is judging {name}.", busy=True, broken=defective)
            report = gate(
                service=CANARY,
                canary=new.version,
                baseline=old.version,
                started_at=began,
                watch=True,
                interval=GATE_INTERVAL,
                deadline=GATE_DEADLINE,
                home=self._home,
                sleep=self._wait,
            )
            loser = old if report.verdict == "pass" else new
            self._tell(f"The gate said {report.verdict}, so {loser.version} was retired.", f"/gates/{report.id}")
        finally:
            self._shop.retire(loser)
        return report.id

    def _wait(self, seconds: float) -> None:
        if self._called_off.wait(seconds):
            raise _CalledOffError

    def _tell(self, words: str, page: str = "") -> None:
        self.history.append((datetime.now(UTC), words, page))
