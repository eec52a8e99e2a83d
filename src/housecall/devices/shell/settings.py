"""A device's `shell` setting."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from housecall.core.config import ConfigPath, Duration, Secret, Texts
from housecall.core.records import Record

Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Login(Record):
    """Nothing turns the check of the host's key off."""

    host: str = Field(default="", pattern=r"^[^\s@/]*$")
    port: int = Field(default=22, ge=1, le=65535)
    user: str | None = None
    key_file: ConfigPath | None = None  # with neither this nor a password, the agent and ~/.ssh/id_* are tried
    passphrase: Secret | None = None
    password: Secret | None = None
    known_hosts: ConfigPath | None = None  # by default ~/.ssh/known_hosts
    host_key: Texts = ()  # in place of that: the host's public keys
    connect_timeout: Duration = timedelta(seconds=10)
    jump: "Login | None" = None  # a bastion

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.known_hosts and self.host_key:
            raise ValueError("give known_hosts or host_key, not both")
        if self.jump and not self.jump.host:
            raise ValueError("jump needs a host")
        return self


class ShellSettings(Login):
    local: bool = False
    sudo: bool = False  # run commands through `sudo -n`
    env: dict[Variable, Secret] = {}

    @model_validator(mode="before")
    @classmethod
    def _short(cls, written: object) -> object:
        if isinstance(written, str) and written != "local":
            raise ValueError("write `local`, or {host: NAME, user: NAME}")
        return {"local": True} if written == "local" else written

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        # A forgotten `host` must never come to mean this machine.
        if self.local and self.model_fields_set & set(Login.model_fields):
            raise ValueError("`local: true` takes no settings of SSH")
        if not self.local and not self.host:
            raise ValueError("give `host`, or for this machine `local: true`")
        return self
