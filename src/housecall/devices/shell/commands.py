"""Run commands on a host, and say what their end means."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from housecall.core.redaction import redact
from housecall.devices.denials import is_denial
from housecall.devices.local import MOST_OUTPUT, Ran
from housecall.devices.shell.hosts import Host
from housecall.devices.stopping import StopError

MOST_SAID = 300
_NO_PERMISSION = 77  # of sysexits.h


@dataclass(frozen=True)
class Commands:
    """For one operation, whose commands share its time."""

    host: Host
    env: Mapping[str, str]
    sudo: bool
    seconds: float
    end: float
    secrets: Collection[str]

    @property
    def left(self) -> float:
        return self.end - time.monotonic()

    async def run(
        self,
        argv: Sequence[str],
        *,
        ok: Collection[int] = (0,),
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        sudo: bool = True,
        subject: str = "",
    ) -> Ran:
        """Raises StopError unless it ends with one of the statuses in `ok`."""
        whole = ["sudo", "-n", "--", *argv] if self.sudo and sudo else argv
        # Denials are recognised by their English words.
        ran = await self.host.run(whole, self.left, stdin, {"LC_MESSAGES": "C", **self.env, **(env or {})}, cwd)
        subject = f"{subject or argv[0]} on {self.host.name}"
        if ran.exit is None:
            raise StopError("unknown", f"{subject} did not end within {self.seconds:.3g} s, and was sent a kill.")
        if ran.exit < 0:
            raise StopError("unknown", f"{subject} was ended by signal {-ran.exit}.")
        if ran.exit == 0 and 0 in ok:
            return ran
        complaint = (ran.stderr.strip() or (b"" if ran.exit in ok else ran.stdout)).decode(errors="replace")
        # Redacted before it is cut, since half a secret is no longer recognised.
        said = " ".join(redact(complaint[-100_000:], self.secrets).split())[-MOST_SAID:]
        detail = f"{subject} ended with status {ran.exit}{f': {said}' if said else '.'}"
        if is_denial(complaint) or (ran.exit == _NO_PERMISSION and ran.exit not in ok):
            raise StopError("refused", detail)
        if ran.exit not in ok or complaint.startswith("sudo:"):
            raise StopError("failed", detail)
        return ran

    async def script(self, script: str, *words: str, subject: str, stdin: bytes = b"", sudo: bool = True) -> str:
        """One of Housecall's own scripts. Values reach it only as `$1`, `$2` and so on."""
        return printed(await self.run(["sh", "-c", script, "sh", *words], stdin=stdin, sudo=sudo, subject=subject))


def printed(ran: Ran) -> str:
    if ran.cut:  # a condition on half of it could be wrong
        raise StopError("failed", f"The output is over {MOST_OUTPUT >> 20} MiB.")
    return ran.stdout.decode(errors="replace")
