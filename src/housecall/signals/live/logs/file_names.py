"""Find the log files, and tell from each one's path whose it is."""

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from housecall.signals.labels import POD_SUFFIX
from housecall.signals.live.paths import matching, why_none

MOST_FILES = 10_000  # a node holds a few hundred

_PODS = re.compile(r"/(?P<namespace>[^/_]+)_(?P<pod>[^/_]+)_[0-9a-f-]{32,36}/(?P<container>[^/]+)/[0-9]+\.log[^/]*$")
_CONTAINERS = re.compile(r"/(?P<pod>[^/_]+)_(?P<namespace>[^/_]+)_(?P<container>[^/]+)-[0-9a-f]{64}\.log[^/]*$")
_DOCKER = re.compile(r"([0-9a-f]{12})[0-9a-f]{52}-json")
_ENDING = re.compile(
    r"(?i)(?:\.(?:gz|logs?|jsonl?|ndjson|txt|out|err|stdout|stderr|old|previous|[0-9]+)"
    r"|[-_.][0-9]{4}-?[0-9]{2}-?[0-9]{2}(?:[-_T][0-9-]+)?|[-_.](?:access|error|stdout|stderr))$"
)
# These say what kind of log it is, and its folder says whose.
_GENERIC = {"access", "error", "app", "application", "server", "current", "stdout", "stderr", "out", "output", "log"}
_GENERIC |= {"logs", "production", "main", "debug", "info", "var", "tmp", ""}


@dataclass(frozen=True)
class LogFile:
    path: Path
    status: os.stat_result
    service: str
    instance: str | None = None
    container: str | None = None
    namespace: str | None = None  # known only in Kubernetes' own folders


@dataclass
class Found:
    files: list[LogFile] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def find_files(patterns: Sequence[str]) -> Found:
    found, seen = Found(), set()
    for pattern in patterns:
        paths = sorted(islice(matching(pattern), MOST_FILES + 1))
        if not paths:
            found.problems.append(why_none(pattern))
        elif len(paths) > MOST_FILES:
            found.problems.append(f"{pattern} matches more than {MOST_FILES:,} files; narrow it")
            continue
        plain = set(paths)
        for path in paths:
            try:
                status = path.stat()
            except OSError as error:
                found.problems.append(f"{path} cannot be read ({error.strerror})")
                continue
            # A link leads to a file that is listed already, and a file that is being compressed is there twice.
            twice = (status.st_dev, status.st_ino) in seen or (path.suffix == ".gz" and path.with_suffix("") in plain)
            seen.add((status.st_dev, status.st_ino))
            if stat.S_ISREG(status.st_mode) and not twice:
                found.files.append(describe(path, status))
            elif not (twice or stat.S_ISDIR(status.st_mode)):
                found.problems.append(f"{path} is a pipe, a socket or a device, and was not opened")
    return found


def describe(path: Path, status: os.stat_result) -> LogFile:
    text = path.as_posix().encode(errors="replace").decode()
    if place := _PODS.search(text) or _CONTAINERS.search(text):
        service = re.sub(POD_SUFFIX, "", place["pod"])
        return LogFile(path, status, service, place["pod"], place["container"], place["namespace"])
    stem, *folders = reversed(text.split("/"))
    while (shorter := _ENDING.sub("", stem)) not in (stem, ""):
        stem = shorter
    if container := _DOCKER.fullmatch(stem):
        return LogFile(path, status, container[1])
    name = next((name for name in (stem, *folders[:2]) if name.lower() not in _GENERIC), stem)
    service = re.sub(POD_SUFFIX, "", name) or name
    return LogFile(path, status, service, name if name != service else None)
