"""Log in over SSH, to a host whose key is known."""

from pathlib import Path
from typing import Any

import asyncssh

from housecall.core.errors import SourceError
from housecall.core.text_files import NotTextError, decode
from housecall.devices.shell.settings import Login
from housecall.devices.stopping import StopError

KEEPALIVE_SECONDS = 15  # a connection may idle through a long verification, and NAT forgets quiet ones


class _Witness(asyncssh.SSHClient):
    fingerprint = ""

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        """Asked only about a key that is not known."""
        self.fingerprint = key.get_fingerprint()
        return False


async def log_in(login: Login, opened: list[asyncssh.SSHClientConnection], secrets: set[str]) -> None:
    """Adds each connection to `opened`, a bastion's before the host's. Raises StopError."""
    if login.jump:
        await log_in(login.jump, opened, secrets)
    place, witness = f"{login.host}:{login.port}", _Witness()
    options = {"known_hosts": _known_hosts(login), **_credentials(login, secrets)}
    try:
        connection = await asyncssh.connect(
            login.host,
            login.port,
            tunnel=opened[-1] if login.jump else (),
            config=None,  # ~/.ssh/config differs from one worker to the next, and could redirect or forward
            client_factory=lambda: witness,
            x509_trusted_certs=None,
            gss_host=None,
            connect_timeout=login.connect_timeout.total_seconds(),
            keepalive_interval=KEEPALIVE_SECONDS,
            **options,
        )
    except (OSError, asyncssh.Error) as error:
        raise _explained(error, login, place, witness.fingerprint) from None
    opened.append(connection)


def _explained(error: Exception, login: Login, place: str, fingerprint: str) -> StopError:
    other_kind = isinstance(error, asyncssh.KeyExchangeFailed) and "host key" in error.reason
    if isinstance(error, asyncssh.HostKeyNotVerifiable) or other_kind:
        where = "`host_key`" if login.host_key else login.known_hosts or "~/.ssh/known_hosts"
        return StopError(
            "refused",
            f"The host key of {place}{f' ({fingerprint})' if fingerprint else ''} is unknown, changed or revoked. "
            f"Compare it with `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` on that host, then put it in {where}.",
        )
    if isinstance(error, asyncssh.PermissionDenied):
        return StopError("refused", f"{place} does not accept the login. Check `user` and `key_file`.")
    if isinstance(error, asyncssh.ChannelOpenError) and error.code == asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED:
        return StopError("refused", f"The bastion does not allow a connection to {place}.")
    if isinstance(error, TimeoutError):
        return StopError("unreachable", f"{place} did not answer within {login.connect_timeout.total_seconds():g} s.")
    if isinstance(error, ConnectionRefusedError):
        return StopError("unreachable", f"Nothing listens at {place}. Check the port, and that sshd is up.")
    return StopError("unreachable", f"Cannot connect to {place} ({getattr(error, 'strerror', None) or error}).")


def _known_hosts(login: Login) -> Any:
    """Never None or empty, which asyncssh takes as "check nothing" and as "use the default file"."""
    if login.host_key:
        try:
            return [asyncssh.import_public_key(key) for key in login.host_key], [], []
        except ValueError:
            raise StopError("refused", "`host_key` must be a public key, such as `ssh-ed25519 AAAA…`.") from None
    file = login.known_hosts or Path.home() / ".ssh" / "known_hosts"
    try:
        lines = decode(file.read_bytes()).splitlines()
    except FileNotFoundError:
        lines = []
    except (OSError, NotTextError):
        raise StopError("refused", f"Cannot read {file}, so the host's key cannot be checked.") from None
    known = asyncssh.SSHKnownHosts()
    for line in lines:
        try:
            known.load(line)
        except ValueError:
            continue  # as ssh does with a line that it cannot read
    return known.match


def _credentials(login: Login, secrets: set[str]) -> dict[str, Any]:
    try:
        passphrase, password = (each.reveal() if each else None for each in (login.passphrase, login.password))
    except SourceError as error:
        raise StopError("unreachable", str(error)) from None
    secrets.update(filter(None, (passphrase, password)))
    options: dict[str, Any] = {"username": login.user or (), "password": password, "passphrase": passphrase}
    if login.key_file:
        try:
            keys = asyncssh.load_keypairs(str(login.key_file), passphrase)  # with a certificate that lies beside it
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise StopError("unreachable", f"Cannot use key_file {login.key_file}: {reason}.") from None
        return options | {"client_keys": keys, "agent_path": None}
    return options | ({"client_keys": None, "agent_path": None} if password else {"ignore_encrypted": True})
