"""A host's files. A file is replaced whole or not at all, and what it held can be kept beside it."""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from housecall.core.records import Record
from housecall.devices.shell.commands import Commands, printed
from housecall.devices.stopping import StopError

ABSENT = "absent"  # the kind, and the checksum, of a file that does not exist
MOST_KEPT = 10  # copies of one file; an undo needs the newest, and the rest are for undoing several fixes in turn

# `test -e` cannot tell a missing file from one in a folder that may not be read.
_STAT = """said=$(stat -c '%F|%s|%a|%Y|%U' -- "$1" 2>&1) && { echo "$said"; exit; }
case $said in *": No such file or directory") ;; *) echo "$said" >&2; exit 1 ;; esac"""
_CHECKSUM = """exec < "$1"; if [ "$2" = 0 ]; then sha256sum; else head -c "$2" | sha256sum; fi"""
# path, draft, mode, and the file to copy, or none to take the input. Input that is cut short must not be installed.
_REPLACE = """set -eC; draft=$2; trap 'rm -f -- "$draft"' EXIT; umask 077
if [ -n "$4" ]; then cat -- "$4" > "$2"; else cat > "$2"; [ "$(wc -c < "$2")" -eq "$5" ]; fi
like=${4:-$1}; mode=644
if [ -e "$like" ]; then chown "$(stat -c %u:%g -- "$like")" "$2"; mode=$(stat -c %a -- "$like"); fi
chmod "${3:-$mode}" "$2"; sync "$2" 2> /dev/null || true; mv -f -- "$2" "$1" """
# The start of the copies' names, and the place of the first to go. A path holds no line break.
_PRUNE = f"""ls -dt -- "$1"{"[0-9a-f]" * 16} 2> /dev/null | tail -n "+$2" |
while IFS= read -r old; do rm -f -- "$old"; done"""
_KINDS = {"regular file": "file", "regular empty file": "file", "directory": "folder", "symbolic link": "link"}


def _absolute(path: str) -> str:
    if not path.startswith("/") or ".." in path.split("/") or not path.isprintable():
        raise ValueError("give an absolute path without ..")
    return path


FilePath = Annotated[str, AfterValidator(_absolute)]
Checksum = Annotated[str, Field(pattern=rf"^([0-9a-f]{{64}}|{ABSENT})$")]


class File(Record):
    path: FilePath


class Summing(File):
    first: int = Field(default=0, ge=0)  # bytes; 0 is all


class Text(File):
    optional: bool = False  # a missing file reads as empty


class Holding(File):
    content: str


class Kept(File):
    checksum: Checksum


class Changing(File):
    by: Literal["api", "commands"] = "api"  # SFTP or system calls, which cannot use sudo; or sh and coreutils


class Removing(Changing):
    keep: bool = False


class Writing(Removing):
    content: str
    mode: str | None = Field(default=None, pattern=r"^0?[0-7]{3}$")


class Copying(Removing):
    to: FilePath


class Restoring(Changing):
    checksum: Checksum


async def status(commands: Commands, file: File) -> dict[str, JsonValue]:
    if not (said := (await commands.script(_STAT, file.path, subject="stat")).strip()):
        return {"exists": False, "plain": True, "kind": ABSENT, "size": 0, "mode": "", "modified": 0, "owner": ""}
    kind, size, mode, modified, owner = said.split("|", 4)
    facts: dict[str, JsonValue] = {"size": int(size), "mode": mode, "modified": int(modified), "owner": owner}
    return {"exists": True, "plain": _KINDS.get(kind) == "file", "kind": _KINDS.get(kind, "other"), **facts}


async def checksum(commands: Commands, file: Summing) -> str:
    """For a link, a folder or the like, its kind."""
    if (kind := str((await status(commands, file))["kind"])) != "file":
        return kind
    return (await commands.script(_CHECKSUM, file.path, str(file.first), subject="sha256sum"))[:64]


async def text(commands: Commands, file: Text) -> str:
    if file.optional and not (await status(commands, file))["exists"]:
        return ""
    return printed(await commands.run(["cat", "--", file.path])).strip()


async def holds(commands: Commands, file: Holding) -> bool:
    return await checksum(commands, Summing(path=file.path)) == hashlib.sha256(file.content.encode()).hexdigest()


async def is_kept(commands: Commands, file: Kept) -> bool:
    copy = Summing(path=kept_at(file.path, file.checksum))
    return file.checksum == ABSENT or await checksum(commands, copy) == file.checksum


async def write(commands: Commands, asked: Writing) -> None:
    await _make_way(commands, asked, asked.path, asked.keep)
    await _replace(commands, asked, asked.path, asked.content.encode(), asked.mode)
    await _prune(commands, asked, asked.path)


async def copy(commands: Commands, asked: Copying) -> None:
    if not await _is_file(commands, asked.path):
        raise StopError("failed", f"There is no {asked.path}.")
    await _make_way(commands, asked, asked.to, asked.keep)
    await _replace(commands, asked, asked.to, asked.path)
    await _prune(commands, asked, asked.to)


async def truncate(commands: Commands, asked: Changing) -> None:
    if not await _is_file(commands, asked.path):
        raise StopError("failed", f"There is no {asked.path}.")
    if _by_commands(commands, asked):
        await commands.run(["truncate", "-c", "-s", "0", "--", asked.path])
    else:
        await _in_time(commands, commands.host.truncate(asked.path))


async def remove(commands: Commands, asked: Removing) -> None:
    await _make_way(commands, asked, asked.path, asked.keep)
    if _by_commands(commands, asked):
        await commands.run(["rm", "-f", "--", asked.path])
    else:
        await _in_time(commands, commands.host.remove(asked.path))
    await _prune(commands, asked, asked.path)


async def restore(commands: Commands, asked: Restoring) -> None:
    if asked.checksum == ABSENT:
        return await remove(commands, Removing(path=asked.path, by=asked.by, keep=True))
    kept = kept_at(asked.path, asked.checksum)
    if not await is_kept(commands, Kept(path=asked.path, checksum=asked.checksum)):
        raise StopError("failed", f"{kept} is missing or was changed.")
    return await copy(commands, Copying(path=kept, to=asked.path, by=asked.by, keep=True))


def kept_at(path: str, suffix: str) -> str:
    """Hidden, so that a service which loads `conf.d/*` does not load it too."""
    place = PurePosixPath(path)
    name = place.name
    if len(name) > 50:  # cut to fit a file system's limit, and still this file's alone
        name = f"{name[:40]}~{hashlib.sha256(name.encode()).hexdigest()[:10]}"
    return str(place.parent / f".{name}.housecall-{suffix[:16]}")


async def _is_file(commands: Commands, path: str) -> bool:
    """A policy names the path, so a link there must not lead a change elsewhere."""
    kind = (await status(commands, File(path=path)))["kind"]
    if kind not in ("file", ABSENT):
        raise StopError("failed", f"{path} is not a plain file ({kind}). If it is a link, name the file itself.")
    return kind == "file"


async def _make_way(commands: Commands, asked: Changing, path: str, keep: bool) -> None:
    if await _is_file(commands, path) and keep:
        await _replace(commands, asked, kept_at(path, await checksum(commands, Summing(path=path))), path)


async def _prune(commands: Commands, asked: Removing, path: str) -> None:
    """After the change, which may have needed an old copy. A failure here must not pass for the change's own."""
    if asked.keep:
        with suppress(StopError):
            await commands.script(_PRUNE, kept_at(path, ""), str(MOST_KEPT + 1), subject="Deleting old copies")


async def _replace(
    commands: Commands, asked: Changing, path: str, source: bytes | str, mode: str | None = None
) -> None:
    draft = kept_at(path, f"new-{secrets.token_hex(6)}")
    if _by_commands(commands, asked):
        copied, content = (source, b"") if isinstance(source, str) else ("", source)
        words = (path, draft, mode or "", copied, str(len(content)))
        await commands.script(_REPLACE, *words, stdin=content, subject=f"Writing {path}")
    else:
        await _in_time(commands, commands.host.replace(path, draft, source, int(mode, 8) if mode else None))


def _by_commands(commands: Commands, asked: Changing) -> bool:
    return commands.sudo or asked.by == "commands"


async def _in_time(commands: Commands, work: Awaitable[None]) -> None:
    try:
        await asyncio.wait_for(work, commands.left)
    except TimeoutError:
        raise StopError("unknown", f"{commands.host.name} did not finish within {commands.seconds:.3g} s.") from None
