"""A device's `shell` setting."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from housecall.core.config import ConfigPath, Duration, Secret
from housecall.core.records import Record, Texts

Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Login(Record):
    """Nothing turns the check of the host's key off."""

    host: str = Field(default="", pattern=r"^[^\s@/]*$")
    """Its name or address. `~/.ssh/config` is not read."""
    port: int = Field(default=22, ge=1, le=65535)
    """The port of SSH."""
    user: str | None = None
    """Whom to log in as. Default: the present user."""
    key_file: ConfigPath | None = None
    """A private key. Default: with no password either, the agent and `~/.ssh/id_*`."""
    passphrase: Secret | None = None
    """Of that key."""
    password: Secret | None = None
    """The user's password."""
    known_hosts: ConfigPath | None = None
    """The hosts' public keys, in OpenSSH's format. Default: `~/.ssh/known_hosts`."""
    host_key: Texts = ()
    """In place of `known_hosts`: the host's public keys, as `ssh-ed25519 AAAA...`."""
    connect_timeout: Duration = timedelta(seconds=10)
    """For connecting and logging in."""
    jump: "Login | None" = None
    """A bastion, with the keys from `host` to this one. Its key is checked too."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.known_hosts and self.host_key:
            raise ValueError("give known_hosts or host_key, not both")
        if self.jump and not self.jump.host:
            raise ValueError("jump needs a host")
        return self


class ShellSettings(Login):
    """A Linux host, by SSH. Nothing turns the check of its key off. `shell: local` is the machine that runs the fix."""

    local: bool = False
    """In place of the keys of SSH: the machine that runs the fix."""
    sudo: bool = False
    """Run commands through `sudo -n`."""
    env: dict[Variable, Secret] = {}
    """Variables for each command. Under sudo, its own rules decide which pass."""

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
