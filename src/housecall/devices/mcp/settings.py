"""A device's `mcp` setting."""

from typing import Self

from pydantic import model_validator

from housecall.core.config import ConfigPath, Secret
from housecall.core.records import Record, Texts
from housecall.net.settings import HttpSettings

_OWN = ("command", "env", "cwd", "read_only", "http")


class ToolSettings(Record):
    command: tuple[str, ...] = ()
    """A server that is started here, and spoken to on its standard streams. Give this or `url`."""
    env: dict[str, Secret] = {}
    """Variables for that command."""
    cwd: ConfigPath | None = None
    """Where that command starts. Default: the configuration's folder."""
    http: HttpSettings | None = None
    """A server that is reached by HTTP. Its keys may stand beside these, as `url` and `bearer_token`."""
    read_only: Texts = ()
    """The tools that change nothing. What a server says of its own tools is not trusted."""

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, written: object) -> object:
        if not isinstance(written, dict):
            return written
        own = {"cwd": ".", **{key: value for key, value in written.items() if key in _OWN}}
        others = {key: value for key, value in written.items() if key not in _OWN}
        return own | ({"http": others} if "url" in others else others)

    @model_validator(mode="after")
    def _one_server(self) -> Self:
        if bool(self.command) == bool(self.http):
            raise ValueError("give `command` or `url`")
        return self
