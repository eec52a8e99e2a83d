"""One way into a device, such as SSH, an HTTP API or a web console."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from pydantic import JsonValue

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


@dataclass(frozen=True)
class Operation:
    arguments: type[Record]
    changes: bool
    # For each argument that is a path, a script or the like: how a placeholder's value is kept as mere text in it.
    quote: Mapping[str, Callable[[str], str]] = field(default_factory=dict)


class Connection(ABC):
    """Made from its settings, and connects on first use. It never repeats an operation that changes anything."""

    settings: ClassVar[type[Record]]
    operations: ClassVar[Mapping[str, Operation]]  # by verb

    @abstractmethod
    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        """Answers within about `seconds`. Whatever the device does is a Result, never an exception."""

    @abstractmethod
    async def check(self) -> Result:
        """Whether it can be used, without changing anything."""

    @abstractmethod
    async def close(self) -> None: ...

    async def evidence(self) -> bytes | None:
        """A screenshot of where a strategy's calls ended, if there is a screen."""
        return None
