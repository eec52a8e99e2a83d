"""Dry runs for pages. A device may be slow or down just when its incident is opened, and the page must not be."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from housecall.core.errors import HousecallError
from housecall.core.offers import NoOfferError
from housecall.core.redaction import redact
from housecall.server.fixing import DryRun

PATIENCE = 1.5  # seconds that a page waits; after that, its refresh brings the result
FRESH = timedelta(seconds=20)  # so that a team which opens one link together reads the device once
MOST_KEPT = 64

log = logging.getLogger(__name__)


@dataclass
class Reading:
    at: datetime
    dry_run: DryRun | None = None
    problem: str = ""
    offers_none: bool = False
    ended: threading.Event = field(default_factory=threading.Event)


class DryRuns:
    def __init__(self) -> None:
        self._kept: OrderedDict[object, Reading] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: object, work: Callable[[], DryRun], now: datetime, *, refreshing: bool) -> Reading:
        """A page that only refreshes itself reads no device again: it may be left open all night."""
        with self._lock:
            reading = self._kept.get(key)
            if reading is None or (reading.ended.is_set() and not refreshing and now - reading.at > FRESH):
                reading = self._kept[key] = Reading(now)
                threading.Thread(target=_read, args=(reading, work), name="dry-run", daemon=True).start()
            self._kept.move_to_end(key)
            if len(self._kept) > MOST_KEPT:
                self._kept.popitem(last=False)
        reading.ended.wait(0 if refreshing else PATIENCE)
        return reading

    def forget(self) -> None:
        with self._lock:
            self._kept.clear()


def _read(reading: Reading, work: Callable[[], DryRun]) -> None:
    try:
        reading.dry_run = work()
    except HousecallError as error:
        reading.problem, reading.offers_none = redact(str(error)), isinstance(error, NoOfferError)
    except Exception:
        log.exception("A dry run failed")
        reading.problem = "This is a bug in Housecall. The server's log has the details."
    finally:
        reading.ended.set()
