"""Work that is repeated for as long as a worker runs."""

import logging
import threading
import time
from collections.abc import Callable

from housecall.core.errors import HousecallError
from housecall.core.redaction import redact

LONGEST_REST_SECONDS = 10.0  # after failures in a row; short, so that work resumes soon after an outage

_log = logging.getLogger(__name__)


class Loop:
    """Calls `work` on a thread of its own: every so often, when woken, and again at once if it returns a true value.

    No failure ends it. Each is counted, and logged unless it is the same as the last.
    """

    def __init__(self, name: str, work: Callable[[], object], seconds: float) -> None:
        self.name = name
        self.seconds = seconds
        self.failures = 0
        self.problem = ""  # of the latest pass
        self._work = work
        self._succeeded = time.monotonic()
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"housecall-{name}", daemon=True)

    @property
    def age(self) -> float:
        """Seconds since a pass last ended well."""
        return time.monotonic() - self._succeeded

    def start(self) -> None:
        self._succeeded = time.monotonic()
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, seconds: float = 0) -> None:
        """Start no more passes, and wait this long for the one under way."""
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(max(seconds, 0))

    def _run(self) -> None:
        in_a_row = 0
        while True:
            self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                more = self._work()
            except BaseException as error:  # noqa: BLE001 - a panic in a native library is not an Exception
                self._failed(error)
                in_a_row += 1
                self._stopping.wait(
                    min(self.seconds * 2 ** min(in_a_row - 1, 10), max(LONGEST_REST_SECONDS, self.seconds))
                )
                continue
            if self.problem:
                _log.info("The %s loop works again", self.name)
            in_a_row, self.problem, self._succeeded = 0, "", time.monotonic()
            if not more:
                self._woken.wait(self.seconds)

    def _failed(self, error: BaseException) -> None:
        foreseen = isinstance(error, HousecallError)
        problem = redact(str(error)) if foreseen else f"It failed with {type(error).__name__}."
        if problem != self.problem and not self._stopping.is_set():
            _log.error("The %s loop failed: %s", self.name, problem, exc_info=None if foreseen else error)
        self.failures += 1
        self.problem = problem
