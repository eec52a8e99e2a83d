"""A host over SSH. The host's login shell, whichever it is, never sees a value."""

import asyncio
import re
import stat
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

import asyncssh

from housecall.devices.local import Output, Ran, happens
from housecall.devices.shell.hosts import NEW_FILE_MODE
from housecall.devices.shell.login import log_in
from housecall.devices.shell.settings import Login
from housecall.devices.stopping import StopError

MOST_SESSIONS = 8  # at once; sshd allows 10 on a connection
KILL_SECONDS = 3.0
_BLOCK = 2**20

# Fish and csh quote otherwise than sh, so the command goes to sh as the first line of its input. It is sent only once
# sh has greeted: until then nothing can have happened. sshd makes that process the leader of a group of its own.
_START = """exec sh -c 'echo "housecall-pid $$"; IFS= read -r line && eval "$line"'"""
_GREETING = re.compile(rb"housecall-pid (\d+)\n")
_KILL = 'kill -s TERM -- "-$1"; sleep 0.2; kill -s KILL -- "-$1"'  # sudo passes the first on, and cannot the second


def command_line(argv: Sequence[str], env: Mapping[str, str], cwd: str | None) -> bytes:
    steps = [
        "newline=$(printf '\\n.'); newline=${newline%.}",
        *(f"export {_quoted(f'{name}={value}')}" for name, value in env.items()),
        *([f"cd -- {_quoted(cwd)}"] if cwd else []),
        f"exec {' '.join(map(_quoted, argv))}",
    ]
    return " && ".join(steps).encode() + b"\n"


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''").replace("\n", "'\"$newline\"'") + "'"


class _Session(asyncssh.SSHClientSession[bytes]):
    def __init__(self) -> None:
        self.output, self.pid = Output(), ""
        self.begun, self.ended = asyncio.Event(), asyncio.Event()

    def data_received(self, data: bytes, datatype: asyncssh.DataType) -> None:
        self.output.add(data, error=datatype is not None)
        if not self.pid and (greeting := _GREETING.search(self.output.stdout)):
            self.pid, self.output = greeting[1].decode(), Output()  # without whatever the login scripts printed
            self.begun.set()

    def eof_received(self) -> bool:
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self.begun.set()
        self.ended.set()


class RemoteHost:
    def __init__(self, login: Login, secrets: set[str]) -> None:
        self.name = login.host
        self._login, self._secrets = login, secrets
        self._opened: list[asyncssh.SSHClientConnection] = []
        self._connecting, self._sessions = asyncio.Lock(), asyncio.Semaphore(MOST_SESSIONS)

    async def run(
        self, argv: Sequence[str], seconds: float, stdin: bytes, env: Mapping[str, str], cwd: str | None
    ) -> Ran:
        end = time.monotonic() + seconds
        async with self._sessions:
            channel, session = await self._begin(seconds)
            try:
                with suppress(OSError):  # it ended meanwhile, which shows below
                    channel.write(command_line(argv, env, cwd) + stdin)
                    channel.write_eof()
                await self._outlast(channel, session, end)
            finally:
                code, ended = channel.get_returncode(), session.ended.is_set()
                if code is None and not ended:  # out of time, or cancelled
                    await self._kill(session.pid)
                channel.abort()
        if code is None and ended:
            raise StopError("unknown", f"The connection to {self.name} was lost while {argv[0]} ran.")
        return session.output.ran(code)

    async def replace(self, path: str, draft: str, source: bytes | str, mode: int | None) -> None:
        async with self._sftp(path) as sftp:
            model = source if isinstance(source, str) else path
            like = await sftp.lstat(model) if await sftp.lexists(model) else None
            try:
                async with sftp.open(draft, "xb", asyncssh.SFTPAttrs(permissions=0o600)) as file:
                    if isinstance(source, bytes):
                        await file.write(source)
                    else:
                        async with sftp.open(source, "rb") as original:
                            while block := await original.read(_BLOCK):
                                await file.write(block)
                    if like:
                        await file.setstat(asyncssh.SFTPAttrs(uid=like.uid, gid=like.gid))
                    usual = stat.S_IMODE(like.permissions or 0) if like else NEW_FILE_MODE
                    await file.chmod(usual if mode is None else mode)
                    with suppress(asyncssh.SFTPOpUnsupported):
                        await file.fsync()
                await sftp.posix_rename(draft, path)
            except asyncssh.SFTPError:
                with suppress(asyncssh.SFTPError):
                    await sftp.remove(draft)
                raise

    async def truncate(self, path: str) -> None:
        async with self._sftp(path) as sftp:
            await sftp.truncate(path, 0)

    async def remove(self, path: str) -> None:
        async with self._sftp(path) as sftp:
            with suppress(asyncssh.SFTPNoSuchFile):
                await sftp.remove(path)

    async def close(self) -> None:
        while self._opened:
            connection = self._opened.pop()
            connection.abort()
            await connection.wait_closed()

    async def _connection(self) -> asyncssh.SSHClientConnection:
        async with self._connecting:
            if not self._opened or any(each.is_closed() for each in self._opened):
                await self.close()
                try:
                    await log_in(self._login, self._opened, self._secrets)
                except BaseException:
                    await self.close()  # or the bastion would be taken for the host
                    raise
            return self._opened[-1]

    async def _begin(self, seconds: float) -> tuple[asyncssh.SSHClientChannel[bytes], _Session]:
        """A shell that waits for its command. A kept connection may have died, so a new one gets a try too."""
        try:
            async with asyncio.timeout(seconds):
                for _ in range(2):
                    connection, session = await self._connection(), _Session()
                    with suppress(asyncssh.Error, OSError):
                        channel, _ = await connection.create_session(lambda: session, _START, encoding=None)  # noqa: B023
                        await session.begun.wait()
                        if not session.ended.is_set():
                            return channel, session
                        if not session.pid and channel.get_exit_status() not in (None, -1):
                            said = bytes(session.output.stderr + session.output.stdout).decode(errors="replace")
                            raise StopError("refused", f"{self.name} gives this user no shell. {said[:2000]}")
                    await self.close()
        except TimeoutError:
            await self.close()
            raise StopError("unreachable", f"{self.name} did not answer within {seconds:.3g} s.") from None
        raise StopError("unreachable", f"{self.name} accepts the login, but starts no session.")

    async def _outlast(self, channel: asyncssh.SSHClientChannel[bytes], session: _Session, end: float) -> None:
        """Until the program ends. A daemon that it started may hold the channel open after that."""
        exited = False
        while not exited and (left := end - time.monotonic()) > 0:
            exited = channel.get_returncode() is not None
            if await happens(session.ended, min(left, 0.5)):
                return

    async def _kill(self, pid: str) -> None:
        with suppress(StopError, TimeoutError, OSError):
            async with asyncio.timeout(KILL_SECONDS):
                channel, session = await self._begin(KILL_SECONDS)
                channel.write(command_line(["sh", "-c", _KILL, "sh", pid], {}, None))
                await session.ended.wait()

    @asynccontextmanager
    async def _sftp(self, path: str) -> AsyncIterator[asyncssh.SFTPClient]:
        async with self._sessions:
            try:
                sftp = await (await self._connection()).start_sftp_client()
            except (asyncssh.Error, OSError):
                raise StopError("unreachable", f"{self.name} offers no SFTP.") from None
            try:
                yield sftp
            except asyncssh.SFTPPermissionDenied:
                raise StopError("refused", f"{path} on {self.name}: Permission denied.") from None
            except (asyncssh.Error, OSError) as error:
                lost = isinstance(error, asyncssh.SFTPConnectionLost | asyncssh.SFTPNoConnection)
                if isinstance(error, asyncssh.SFTPError) and not lost:
                    raise StopError("failed", f"{path} on {self.name}: {error.reason}.") from None
                raise StopError("unknown", f"The connection to {self.name} was lost while {path} changed.") from None
            finally:
                sftp.exit()
