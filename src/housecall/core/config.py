"""`housecall.yaml`: the live sources, the models, and how the service runs."""

import os
import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from housecall.core import config_text, yaml_text
from housecall.core.errors import ConfigError, HousecallError, SourceError, explain
from housecall.core.records import Record, only_first
from housecall.core.text_files import NotTextError, read_text
from housecall.core.times import parse_duration

FILE_NAME = "housecall.yaml"
MAX_FILE_BYTES = 1_000_000

T = TypeVar("T")


def _duration(value: object) -> object:
    try:
        if isinstance(value, str):
            return timedelta(seconds=float(value)) if value.replace(".", "", 1).isdecimal() else parse_duration(value)
    except (HousecallError, OverflowError):
        raise ValueError("write a duration as 20s, 30m or 1h") from None
    return value


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises on a ~ that names no user


Duration = Annotated[timedelta, BeforeValidator(_duration), Field(gt=timedelta(0))]  # a bare number is seconds
ConfigPath = Annotated[Path, AfterValidator(_beside_the_file)]  # a relative one starts at the file's folder


class Secret(Record):
    """A value that is written out, or named as `{env: NAME}` or `{file: PATH}`."""

    value: str | None = Field(default=None, repr=False)
    env: str | None = None
    file: ConfigPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_form(cls, written: object) -> object:
        if isinstance(written, dict) and len(written) != 1:
            raise ValueError("give one of {env: NAME} and {file: PATH}")
        # Neither text is repeated: a shell may have put the credential itself in the variable's place.
        if isinstance(written, dict) and not re.fullmatch(r"[A-Za-z_][\w.]*", str(written.get("env", "NAME"))):
            raise ValueError("give the variable's name alone, as in {env: TOKEN}")
        if isinstance(written, str) and re.fullmatch(r"(?:Bearer )?\$(?:\{\w+\}|[A-Z][A-Z0-9]*_[A-Z0-9_]+)", written):
            raise ValueError("variables are not expanded in this file; write {env: NAME}")
        return {"value": written} if isinstance(written, str) else written

    def reveal(self) -> str:
        """Read anew each time, because tokens in files are rotated. Raises SourceError."""
        if self.file:
            try:
                value = read_text(self.file, MAX_FILE_BYTES).strip()
            except NotTextError as error:
                raise SourceError(f"{self.file} {error}.") from None
            except (OSError, ValueError) as error:
                raise SourceError(f"Cannot read {self.file}: {getattr(error, 'strerror', 'no such path')}.") from None
            if not value:
                raise SourceError(f"{self.file} is empty. Put the credential in it.")
            return value
        if self.env is not None:
            if not (value := os.environ.get(self.env, "").strip()):
                raise SourceError(f"The environment variable {self.env} is not set. Export it, and run this again.")
            return value
        return self.value or ""


Section = Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})]


class Config(Record):
    version: Annotated[Literal[1], only_first("version")] = 1
    """Of this file's format."""
    lookback: Annotated[Duration, Field(le=timedelta(days=1))] = timedelta(hours=1)
    """How much is read before an incident, as its baseline."""
    # Each section and source is checked by its reader, so that a mistake in one does not cost the others.
    sources: Section = {}
    """Where telemetry is read, each under a name of your own, which reports use."""
    models: Section = {}
    """The models that may be asked, each under a name of your own. None is needed."""
    model_limits: Section = {}
    """Caps on the use of models. While this section has a mistake, no model is asked."""
    routing: Section = {}
    """How a model is chosen for each question."""
    database: Section = {}
    """Where state is kept, and for how long."""
    server: Section = {}
    """How `housecall serve` is reached, and whom it believes."""
    incidents: Section = {}
    """How alerts are grouped, and how many are diagnosed."""
    notify: Section = {}
    """Where notifications go, each channel under a name of your own."""
    schedule: Section = {}
    """What `housecall serve` does by the clock."""
    devices: Section = {}
    """What fixes can act on, each under a name of your own and with one connection or more."""
    policy: Section = {}
    """What may be changed, and who approves. With no rule, nothing may be."""
    recovery: Section = {}
    """Which fixes are offered, and how they are verified."""
    memory: Section = {}
    """The memory that agents share."""
    stabilize: Section = {}
    """What `housecall stabilize` watches, and the knobs that it may turn."""


@dataclass(frozen=True)
class Settings:
    """The configuration of one home."""

    home: Path
    path: Path
    config: Config

    @classmethod
    def load(cls, chosen: Path | str | None, home: Path) -> "Settings":
        """A home needs no file; one that was asked for must exist. Raises ConfigError."""
        path = config_path(chosen, home)
        return cls(home, path, Config() if chosen is None and not os.path.lexists(path) else load_config(path))

    def section(self, name: str, shape: type[T]) -> T:
        """Raises ConfigError."""
        try:
            return TypeAdapter(shape).validate_python(getattr(self.config, name), context={"folder": self.path.parent})
        except ValidationError as error:
            raise ConfigError(f"{self.path}: {name}: {explain(error)}.") from None


def config_path(chosen: Path | str | None, home: Path) -> Path:
    if chosen == "":  # an unset shell variable, most likely, and the home's file may be another stack's
        raise ConfigError("The name of the configuration file is empty.")
    return home / FILE_NAME if chosen is None else Path(chosen).absolute()


def load_config(path: Path) -> Config:
    try:
        written = config_text.read(read_text(path, MAX_FILE_BYTES))[0] or {}
        if not isinstance(written, dict):
            raise ConfigError(f"{path} must hold keys and values, such as `sources:`.")
        return Config.model_validate(written)
    except FileNotFoundError:
        raise ConfigError(f"There is no {path}. Write it with `housecall init --prometheus URL`.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except NotTextError as error:
        raise ConfigError(f"{path} {error}.") from None
    except yaml_text.YamlError as error:
        raise ConfigError(f"{error.in_file(path)}.") from None
    except ValidationError as error:
        raise ConfigError(f"{path}: {explain(error)}.") from None
