"""What an `adb` connection takes in the configuration, and what its operations take in an action."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from housecall.core.records import Record
from housecall.devices.connection import Argv

Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_.:-]*$")]  # of a package, an action, an extra or a setting
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]

_COMMANDS = {"activity": ("start", "-W"), "broadcast": ("broadcast",), "service": ("startservice",)}


class AdbSettings(Record):
    # Required, or a change would go to whichever device happened to be plugged in.
    serial: str = Field(pattern=r"^[A-Za-z0-9\[][\w.:\[\]%-]*$")
    """As `adb devices` shows it. For `HOST:PORT`, Housecall runs `adb connect` when needed."""
    server_port: int | None = Field(default=None, ge=1, le=65535)
    """Of the adb server on this machine. Default: adb's own."""
    program: str = "adb"
    """The path of adb."""


class Intent(Record):
    kind: Literal["activity", "broadcast", "service"] = "activity"
    action: Name | None = None
    component: str | None = Field(default=None, pattern=r"^[A-Za-z][\w.]*/[\w.$]+$")
    package: Name | None = None
    category: Name | None = None
    data: Text | None = None
    extras: dict[Name, Text] = {}
    integers: dict[Name, int] = {}
    booleans: dict[Name, bool] = {}
    restart: bool = False  # stop the app first

    @model_validator(mode="after")
    def _is_addressed(self) -> Self:
        if not (self.action or self.component):
            raise ValueError("an intent needs an action or a component")
        if self.restart and self.kind != "activity":
            raise ValueError("only an activity can be restarted")
        return self

    def command(self) -> list[str]:
        words = ["am", *_COMMANDS[self.kind], *(["-S"] if self.restart else [])]
        parts = {"-a": self.action, "-n": self.component, "-p": self.package, "-c": self.category, "-d": self.data}
        words += [word for flag, value in parts.items() if value for word in (flag, value)]
        booleans = {name: str(value).lower() for name, value in self.booleans.items()}
        for flag, extras in (("--es", self.extras), ("--ei", self.integers), ("--ez", booleans)):
            words += [word for name, value in extras.items() for word in (flag, name, str(value))]
        return words


class Command(Record):
    argv: Argv


class App(Record):
    package: Name


class Setting(Record):
    namespace: Literal["system", "secure", "global"]
    name: Name


class NewSetting(Setting):
    value: Text  # `null`, which is how one that is not set reads, removes it


class Element(Record):
    """All that is given must match, whole."""

    text: str | None = Field(default=None, min_length=1)
    description: str | None = Field(default=None, min_length=1)
    id: str | None = Field(default=None, min_length=1)  # with or without `package:id/`

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text or self.description or self.id):
            raise ValueError("give text, description or id")
        return self

    def __str__(self) -> str:
        return " and ".join(f'{key} "{value}"' for key, value in self if value)


class Typing(Record):
    text: str

    @field_validator("text")
    @classmethod
    def _can_be_typed(cls, text: str) -> str:
        if not (text and text.isascii() and text.isprintable()) or "%s" in text:
            raise ValueError("Android's `input` types only printable ASCII, and takes %s for a space")
        return text


class Key(Record):
    key: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")  # such as BACK or ENTER

    @property
    def code(self) -> str:
        return "KEYCODE_" + self.key.upper().removeprefix("KEYCODE_")
