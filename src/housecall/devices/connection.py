"""One way into a device, such as SSH, an HTTP API or a web console."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import quote

from pydantic import Field, JsonValue

from housecall.core.records import Record

Status = Literal[
    "ok",
    "unreachable",  # certainly nothing was sent
    "failed",  # the device answered with an error
    "refused",  # it denied the credentials or the right, or is not the host that it should be
    "unknown",  # it was sent, and no answer came
]


@dataclass(frozen=True)
class Result:
    status: Status
    detail: str = ""  # a sentence for people, free of the connection's own secrets
    value: JsonValue = None  # what `pick` looks into
    screenshot: bytes | None = None  # PNG
    overtaken: bool = False  # it failed because somebody else's change came first, so what has moved is not its work


@dataclass(frozen=True)
class Operation:
    arguments: type[Record]
    changes: bool
    screen: bool = False  # it looks at or works a graphical interface
    vouched: bool = False  # it runs any command, and only the action's author says that this changes nothing


@dataclass(frozen=True)
class Quoted:
    """Marks a field in which each placeholder's value passes through `quote`, which may raise ValueError."""

    quote: Callable[[str], str]


@dataclass(frozen=True)
class Typed:
    """Marks a field in which numbers and booleans stay so. In any other, everything arrives as text."""


@dataclass(frozen=True)
class Command:
    """Marks a program and its arguments. A value can become neither the program, an option nor a shell's script."""


def url_segment(value: str) -> str:
    # Many proxies decode %2F before they route, so a dot segment is refused between slashes too.
    if not value or {".", ".."} & set(value.replace("\\", "/").split("/")):
        raise ValueError("a value in a web address may not be empty, . or ..")
    return quote(value, safe="")


Argv = Annotated[tuple[str, ...], Field(min_length=1), Command()]
UrlPath = Annotated[str, Quoted(url_segment)]
Json = Annotated[JsonValue, Typed()]


class Connection(ABC):
    """Made from its settings, and connects on first use. It never repeats an operation that changes anything."""

    settings: ClassVar[type[Record]]
    operations: ClassVar[Mapping[str, Operation]]  # by verb

    def __init__(self, settings: Any) -> None:  # noqa: B027 - a connection with nothing to keep needs no other
        """Takes an instance of the class's `settings`."""

    @abstractmethod
    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        """Answers within about `seconds`. Whatever the device does is a Result, never an exception."""

    @abstractmethod
    async def check(self) -> Result:
        """Whether it can be used, without changing anything."""

    @abstractmethod
    async def close(self) -> None: ...

    def disagreement(self, others: Collection["Connection"]) -> str:
        """What is wrong with it beside the device's other connections, if anything. It connects to nothing."""
        return ""

    async def evidence(self) -> bytes | None:
        """A screenshot of where a strategy's calls ended, if there is a screen."""
        return None

    def secrets(self) -> Collection[str]:
        """The credentials that it has used, to be masked in whatever the device says."""
        return ()
