"""What every live source is, built in or added through the `housecall.sources` entry point."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import AwareDatetime, BaseModel

from housecall.core.catalogue import TAIL_LINES
from housecall.core.events import Alert, Release
from housecall.core.records import Record, Window

if TYPE_CHECKING:  # it loads Polars, for which the server's own requests have no use
    from housecall.signals.answer import Answer


class Query(Record):
    """One of a Skill's calls, as a live source is asked it."""

    capability: str
    window: Window  # never reaches past `now`
    onset: AwareDatetime  # the best guess so far, inside the window. A source that must cut keeps both sides of it
    now: AwareDatetime
    namespace: str | None = None
    service: str | None = None  # where the trouble shows; the cause may be elsewhere, so this is no filter
    alert: Alert | None = None
    release: Release | None = None  # when one is being judged
    leads: tuple[str, ...] = ()  # for a source that cannot read every service: which to read first
    services: tuple[str, ...] = ()  # globs; none means all
    metrics: tuple[str, ...] = ()  # globs over the source's own names; none means those of the usual conventions
    by: tuple[str, ...] = ()  # further labels to keep apart
    lines: int = TAIL_LINES
    promql: str = ""
    name: str = ""  # the metric that the answer to `promql` becomes
    owner: str = ""  # the component of that answer's series, where their labels name none


class Source(ABC):
    """It is made for one run, and may be asked several queries at once. It only reads."""

    Settings: ClassVar[type[BaseModel]] = Record  # checks the source's entry in the configuration, less `type`
    capabilities: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    async def fetch(self, query: Query) -> "Answer":
        """Raises SourceError if nothing can be read."""

    @abstractmethod
    async def check(self) -> str:
        """One line on what the source holds. Raises SourceError with the cause and its mend."""

    def secrets(self) -> Collection[str]:
        """The source's own credentials, which are then masked wherever they turn up."""
        return ()

    async def close(self) -> None:  # noqa: B027 - most sources hold nothing open
        """Called once, at the end of the run."""
