"""One thing at a time is done to the shop, with a rest in between, and all of it is told."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from housecall.core.errors import HousecallError
from housecall.demo.errors import CalledOffError, DemoError

LOOK_SECONDS = 0.5
ALERT_LAG = 5.0  # seconds that an alert goes on firing after its trouble
LONGEST_CALMING = 90.0  # seconds; a swamped machine may never stop alerting

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scene:
    """What is going on."""

    words: str = "The shop is trading normally."
    busy: bool = False
    broken: bool = False
    approval: str = ""  # the page on which one is wanted


@dataclass(frozen=True)
class Line:
    time: datetime
    words: str
    page: str = ""  # that shows it


class Stage:
    def __init__(self, rest: float, firing: Callable[[], int], say: Callable[[Line], object]) -> None:
        """`rest` is the seconds of normal trade before anything is broken: a diagnosis needs a baseline."""
        self.scene = Scene()
        self.history: list[Line] = []
        self._called_off = threading.Event()
        self._rest, self._firing, self._say = rest, firing, say
        self._calm_since = time.monotonic()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None

    def begin(self, work: Callable[[], object], words: str) -> None:
        with self._starting:
            if self.scene.busy:
                raise DemoError("One thing at a time. Skip the story or mend the shop first, or wait for the end.")
            self._called_off.clear()
            self.show(words)
            self._thread = threading.Thread(target=self._play, args=(work,), daemon=True)
            self._thread.start()

    def mend(self) -> None:
        """Returns once the shop is as it was."""
        with self._starting:
            self._called_off.set()
            if self._thread:
                self._thread.join()

    def show(self, words: str, *, broken: bool = False, approval: str = "") -> None:
        self.scene = Scene(words, True, broken, approval)

    def tell(self, words: str, page: str = "") -> None:
        self.history.append(line := Line(datetime.now(UTC), words, page))
        self._say(line)

    def disturbed(self) -> None:
        self._calm_since = time.monotonic()

    def rest(self, before: str) -> None:
        given_up_at = time.monotonic() + LONGEST_CALMING
        while (now := time.monotonic()) < given_up_at:
            if self._firing():
                self._calm_since = max(self._calm_since, now - ALERT_LAG)
            if (left := self._calm_since + self._rest - now) <= 0:
                break
            self.show(f"{before} in {left:.0f} s, once there is normal trade to compare with.")
            self.wait(min(left, 1))
        self.show(f"{before}.")

    def until(self, look: Callable[[], T | None], seconds: float) -> T | None:
        """The first thing that it finds, or None once the time is up."""
        deadline = time.monotonic() + seconds
        while not (found := look()) and time.monotonic() < deadline:
            self.wait(LOOK_SECONDS)
        return found or None

    def wait(self, seconds: float) -> None:
        if self._called_off.wait(seconds):
            raise CalledOffError

    def _play(self, work: Callable[[], object]) -> None:
        try:
            work()
        except CalledOffError:
            pass
        except HousecallError as error:
            self.tell(f"That failed: {error}")
        except Exception as error:  # noqa: BLE001 - the thread's boundary; the page must not go on as if all were well
            _log.exception("The demo could not go on")
            self.tell(f"That failed with {type(error).__name__}. The terminal has the details.")
        finally:
            self.scene = Scene()
