"""What a tool is, and what every call goes through: the role, typed arguments, redaction and a bound on each text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import cleandoc
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import JsonValue, ValidationError

from housecall.core.access import Actor, Role
from housecall.core.errors import HousecallError, explain
from housecall.core.records import Record
from housecall.core.redaction import redact_record
from housecall.server.sharing import Sharer
from housecall.store.values import storable

LONGEST_TEXT = 2000  # characters of any one text in a result: a quoted log line may be a megabyte
CUT = "… [cut]"


@dataclass(frozen=True)
class Caller:
    sharer: Sharer
    bundles: Path | None  # the only folder whose bundles it may name
    remote: bool

    @property
    def actor(self) -> Actor:
        return self.sharer.actor

    @property
    def home(self) -> Path:
        return self.sharer.context.home

    @property
    def config(self) -> Path | None:
        return self.sharer.context.config


@dataclass(frozen=True)
class Tool:
    """`work` takes a Caller and a record of arguments, and may block. Its docstring is what a model is told."""

    work: Callable[[Caller, Any], Record]
    title: str
    writes: bool = False  # to the memory. No tool writes anywhere else
    replaces: bool = False  # it may overwrite what the caller wrote before
    analyses: bool = False  # it may query the live sources, and takes a core for seconds

    @property
    def name(self) -> str:
        return self.work.__name__

    @property
    def description(self) -> str:
        paragraphs = cleandoc(self.work.__doc__ or "").split("\n\n")
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    @property
    def role(self) -> Role:
        return "agent" if self.writes else "viewer"

    def shape(self, of: str) -> type[Record]:
        """Of `asked` or of `return`."""
        shape: type[Record] = get_type_hints(self.work)[of]
        return shape

    def call(self, caller: Caller, arguments: Mapping[str, Any]) -> dict[str, JsonValue]:
        """Raises HousecallError."""
        if not caller.actor.may(self.role):
            raise HousecallError(
                f"This needs the role {self.role}, and the token {caller.actor.name} has the role {caller.actor.role}."
            )
        try:
            asked = self.shape("asked").model_validate(arguments)
        except ValidationError as error:
            raise HousecallError(f"Bad arguments: {explain(error)}.") from None
        # Redacted first: half of a secret would no longer be known for one.
        result = redact_record(self.work(caller, asked)).model_dump(mode="json", exclude_none=True)
        return {name: _bounded(value) for name, value in result.items()}

    def reworded(self, message: str) -> str:
        """An error that was written for the command line, with this tool's arguments in place of the flags."""
        for name in self.shape("asked").model_fields:
            flag = name.removesuffix("_minutes").replace("_", "-")
            message = re.sub(rf"--{flag}(?![\w-])", f"`{name}`", message)
        return message


def clipped(text: str) -> str:
    return storable(text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - len(CUT)] + CUT)


def _bounded(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {name: _bounded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_bounded(each) for each in value]
    return clipped(value) if isinstance(value, str) else value
