"""Write a file so that a full disk, a crash or Ctrl-C never leaves half of one."""

import errno
import os
import secrets
import shutil
import stat
from contextlib import suppress
from pathlib import Path

PRIVATE_FILE, USUAL_FILE = 0o600, 0o666  # less the umask

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")  # may lead to a file that the shell has open
_FIXED = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)  # a closed folder, another's file, or a mount
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def lacks_room(error: BaseException | None) -> bool:
    """Whether a full disk lies behind an error. `tempfile` says only that no folder took its trial write."""
    if isinstance(error, OSError) and (error.errno in _NO_ROOM or "No usable temporary directory" in str(error)):
        return True
    return error is not None and lacks_room(error.__context__)


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    """What was there stays until the new file is whole, and passes on its permissions. Raises OSError.

    A link is followed. A pipe, a device, or a file that a new one cannot stand in for, is written to where it is.
    """
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if old and not _is_replaceable(path, old):
        path.write_bytes(content)
        return
    try:
        _replace(path.resolve(), content, old, PRIVATE_FILE if private or old else USUAL_FILE)
    except OSError as error:
        if not (old and error.errno in _FIXED):
            raise
        path.write_bytes(content)


def _is_replaceable(path: Path, old: os.stat_result) -> bool:
    """Not if it has another name, or the shell has it open: they would be left with the old one."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(old, os.fstat(descriptor)):
                return False
    alone = old.st_nlink == 1 and not str(path).startswith(_STREAMS)
    return alone and stat.S_ISREG(old.st_mode) and os.access(path, os.W_OK)


def _replace(path: Path, content: bytes, old: os.stat_result | None, mode: int) -> None:
    draft = path.with_name(f".housecall-{secrets.token_hex(8)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _pass_on(path, old, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _pass_on(path: Path, old: os.stat_result, draft: Path) -> None:
    new = draft.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:  # only root may give a file away
            raise PermissionError(errno.EPERM, os.strerror(errno.EPERM)) from None
    shutil.copystat(path, draft)  # with its access list
    os.utime(draft)
