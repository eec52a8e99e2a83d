"""A host's commands, processes and services."""

import json
import os
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from housecall.core.records import Record
from housecall.devices.connection import Argv
from housecall.devices.shell.commands import Commands, printed
from housecall.devices.shell.files import FilePath, Text, text
from housecall.devices.shell.hosts import ThisHost
from housecall.devices.shell.settings import Variable
from housecall.devices.stopping import StopError

MOST_PID = 2**22
_NOT_RUN = (126, 127)  # how a shell says that it could not start the program
# Where /proc hides other users' processes, `kill -0` still tells that one exists.
_PROCESS = """cat "/proc/$1/stat" 2> /dev/null && exit
said=$(kill -0 "$1" 2>&1) && { echo "/proc cannot be read" >&2; exit 1; }
case $said in *"not permitted"*) echo "$said" >&2; exit 1 ;; esac"""
# Not all of them: `Environment` and `ExecStart` may hold credentials.
_PROPERTIES = (
    "Id,LoadState,ActiveState,SubState,UnitFileState,Result,MainPID,NRestarts,InvocationID,CanReload,ReloadResult,"
    "StateChangeTimestampMonotonic"
)


class Running(Record):
    argv: Argv
    stdin: str = ""
    cwd: FilePath | None = None
    env: dict[Variable, str] = {}
    sudo: bool = True  # if the device uses it at all
    ok: tuple[int, ...] = (0,)  # exit statuses
    parse: Literal["text", "json", "properties", "exit"] = "text"


class Process(Record):
    pid: int | None = Field(default=None, ge=1, le=MOST_PID)
    pidfile: FilePath | None = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.pid is None) == (self.pidfile is None):
            raise ValueError("give pid or pidfile")
        return self


class Signalling(Record):
    pid: int = Field(ge=2, le=MOST_PID)  # 1 is init, and 0 or less is a whole group
    signal: Literal["TERM", "KILL", "INT", "QUIT", "HUP", "USR1", "USR2", "STOP", "CONT"] = "TERM"


class Service(Record):
    unit: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.:@\\-]*$")  # no glob, which would name many


async def read(commands: Commands, asked: Running) -> JsonValue:
    ok = [code for code in range(256) if code not in _NOT_RUN] if asked.parse == "exit" else asked.ok
    ran = await commands.run(
        asked.argv, ok=ok, stdin=asked.stdin.encode(), env=asked.env, cwd=asked.cwd, sudo=asked.sudo
    )
    if asked.parse == "exit":
        return ran.exit
    output = printed(ran).strip()
    if asked.parse == "json":
        try:
            found: JsonValue = json.loads(output, parse_constant=str)
        except (ValueError, RecursionError):
            raise StopError("failed", f"{asked.argv[0]} printed something other than JSON.") from None
        return found
    return _properties(output) if asked.parse == "properties" else output


async def run(commands: Commands, asked: Running) -> str:
    ran = await commands.run(
        asked.argv, ok=asked.ok, stdin=asked.stdin.encode(), env=asked.env, cwd=asked.cwd, sudo=asked.sudo
    )
    return ran.stdout.decode(errors="replace").strip()


async def process(commands: Commands, asked: Process) -> dict[str, JsonValue]:
    pid = str(asked.pid) if asked.pidfile is None else await text(commands, Text(path=asked.pidfile, optional=True))
    pid = pid.partition("\n")[0].strip() or "0"
    if not (pid.isascii() and pid.isdigit() and len(pid) < 10):
        raise StopError("failed", f"{asked.pidfile} does not hold a process id.")
    said = await commands.script(_PROCESS, pid, subject=f"Reading process {pid}", sudo=False) if int(pid) else ""
    name, _, rest = said.partition("(")[2].rpartition(")")  # a name may hold both brackets
    fields = rest.split()
    if not fields or fields[0] in "ZX":  # a zombie has ended, though its parent has not yet noticed
        return {"running": False, "paused": False, "pid": int(pid), "name": None, "state": None, "started": None}
    state, started = fields[0], int(fields[19])
    return {"running": True, "paused": state == "T", "pid": int(pid), "name": name, "state": state, "started": started}


async def signal(commands: Commands, asked: Signalling) -> None:
    if isinstance(commands.host, ThisHost) and asked.pid == os.getpid():
        raise StopError("refused", f"Process {asked.pid} is Housecall itself.")
    if commands.sudo:  # so that sudoers can allow `kill` without allowing a shell
        await commands.run(["kill", "-s", asked.signal, str(asked.pid)])
    else:  # the shell's own, since a small image has no such program
        await commands.script('kill -s "$1" "$2"', asked.signal, str(asked.pid), subject="kill")


async def service(commands: Commands, asked: Service) -> dict[str, JsonValue]:
    ran = await commands.run(["systemctl", "show", f"--property={_PROPERTIES}", "--", asked.unit], sudo=False)
    found = _properties(printed(ran))
    return found | {"Stopped": found.get("ActiveState") in ("inactive", "failed")}


def _properties(output: str) -> dict[str, JsonValue]:
    pairs = (line.partition("=") for line in output.splitlines())
    return {key.strip(): value.strip() for key, equals, value in pairs if equals}
