"""What this machine and one over SSH have in common, and this machine's way of doing it."""

import asyncio
import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from housecall.devices.local import Ran, run_program
from housecall.devices.stopping import StopError

# The rest of Housecall's environment holds its own credentials, which no command needs.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "XDG_RUNTIME_DIR")
NEW_FILE_MODE = 0o644


class Host(Protocol):
    """Each method raises StopError. Those for files use no program, and follow no link at the path's end."""

    name: str

    async def run(
        self, argv: Sequence[str], seconds: float, stdin: bytes, env: Mapping[str, str], cwd: str | None
    ) -> Ran: ...

    async def replace(self, path: str, draft: str, source: bytes | str, mode: int | None) -> None:
        """Write the bytes, or the file at `source`, to `draft`, and rename that over `path`.

        Owner and mode are those of the file that is copied, or else of the one that is replaced.
        """

    async def truncate(self, path: str) -> None: ...

    async def remove(self, path: str) -> None: ...

    async def close(self) -> None: ...


class ThisHost:
    name = "this machine"

    async def run(
        self, argv: Sequence[str], seconds: float, stdin: bytes, env: Mapping[str, str], cwd: str | None
    ) -> Ran:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            return await run_program(argv, seconds, stdin=stdin, env={**inherited, **env}, cwd=cwd)
        except OSError as error:
            raise _stop(error, argv[0]) from None

    async def replace(self, path: str, draft: str, source: bytes | str, mode: int | None) -> None:
        try:
            await asyncio.to_thread(_replace, Path(path), Path(draft), source, mode)
        except OSError as error:
            raise _stop(error, path, named=False) from None

    async def truncate(self, path: str) -> None:
        try:
            os.close(await asyncio.to_thread(os.open, path, os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK))
        except OSError as error:
            raise _stop(error, path) from None

    async def remove(self, path: str) -> None:
        try:
            await asyncio.to_thread(Path(path).unlink, missing_ok=True)
        except OSError as error:
            raise _stop(error, path) from None

    async def close(self) -> None:
        """Nothing is held open."""


def _replace(path: Path, draft: Path, source: bytes | str, mode: int | None) -> None:
    model = Path(source) if isinstance(source, str) else path
    like = model.lstat() if os.path.lexists(model) else None
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            if isinstance(source, bytes):
                file.write(source)
            else:
                with os.fdopen(os.open(source, os.O_RDONLY | os.O_NOFOLLOW), "rb") as original:
                    shutil.copyfileobj(original, file)
            file.flush()
            if like:
                os.fchown(file.fileno(), like.st_uid, like.st_gid)
            usual = stat.S_IMODE(like.st_mode) if like else NEW_FILE_MODE
            os.fchmod(file.fileno(), usual if mode is None else mode)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _stop(error: OSError, subject: str, *, named: bool = True) -> StopError:
    detail = f"{(named and error.filename) or subject}: {error.strerror}."
    return StopError("refused" if isinstance(error, PermissionError) else "failed", detail)
