"""What every kind of channel is given, and how it fails."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Protocol

from housecall.core.errors import HousecallError, SourceError
from housecall.core.incidents import Entry, Incident
from housecall.core.notices import Bulletin, Kind, Thread
from housecall.core.redaction import distinctive, redact
from housecall.core.report import Cause
from housecall.net.client import Http
from housecall.net.failures import RefusedError
from housecall.net.settings import HttpSettings

TIMEOUT = timedelta(seconds=10)
_HOPELESS = (400, 413, 422)  # the message itself is at fault; anything else can pass, or be mended by a person


class UndeliveredError(HousecallError):
    def __init__(self, message: str, *, for_good: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.for_good, self.retry_after = for_good, retry_after


@dataclass(frozen=True)
class Update:
    """An incident as it stands now, and what has happened since the channel last heard of it."""

    id: str  # the same when the same update is sent again
    incident: Incident
    survivor: Incident  # itself, unless it was merged into another
    causes: tuple[Cause, ...]  # of its latest diagnosis
    entries: tuple[Entry, ...]
    news: tuple[str, ...]  # what people must be told anew
    thread: Thread | None
    link: str  # to its page in the console; empty when the console's address is not known

    @property
    def answer(self) -> str:
        incident = self.incident
        if incident.component:
            label = "Corrected" if incident.feedback == "corrected" else "Cause"
            return f"{label}: {incident.component}. {incident.summary}"
        if incident.verdict:
            return f"No cause found. {incident.summary}"
        return f"Not diagnosed. {incident.problem}" if incident.problem else "The diagnosis is not ready yet."


class Channel(Protocol):
    pace: timedelta  # between two messages

    async def update(self, update: Update, now: datetime) -> str:
        """Gives the thread's handle. Raises UndeliveredError."""

    async def announce(self, key: str, kind: Kind, bulletin: Bulletin, link: str, now: datetime) -> None: ...


@asynccontextmanager
async def connected(url: str, secrets: set[str], **more: Any) -> AsyncIterator[Http]:
    """The outbox tries again by itself. Add each credential to `secrets`, and no error will show it."""
    http = Http(HttpSettings(url=url, timeout=TIMEOUT, retries=0, **more))
    http.secrets = secrets
    try:
        yield http
    except RefusedError as error:
        words = redact(
            f"{url} answered {error.status}{f' ({error.said})' if error.said else ''}.", distinctive(secrets)
        )
        raise UndeliveredError(words, for_good=error.status in _HOPELESS, retry_after=error.retry_after) from None
    except SourceError as error:
        raise UndeliveredError(redact(str(error), distinctive(secrets))) from None
    finally:
        await http.close()
