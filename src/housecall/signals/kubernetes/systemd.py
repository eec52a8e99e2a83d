"""What `systemctl status` prints."""

import re
from collections.abc import Iterator

from housecall.core.cluster import HostService
from housecall.signals.kubernetes.credentials import Scrubber
from housecall.signals.kubernetes.notation import seconds
from housecall.signals.kubernetes.tree import UnreadableError

_HEADING = re.compile(r"(?m)^(?:\S{1,3} )?([\w@:.\\-]+)\.(?:service|socket|mount|timer)\b.*\n(?=[ \t]+Loaded:)")
_TROUBLE = re.compile(r"\]: [EF]\d{4} |level=(?:error|fatal)|(?i:\berror\b|\bfatal\b)")


def read_units(host: str, text: str, source: str, scrub: Scrubber) -> Iterator[HostService]:
    _, *pieces = _HEADING.split(text)
    if not pieces and not re.match(r"Unit \S+ could not be found", text):
        raise UnreadableError(f"it is not the output of `systemctl status`: {text.strip()[:200] or 'it is empty'}")
    for unit, body in zip(pieces[::2], pieces[1::2], strict=True):
        loaded = body.partition("\n")[0]
        active = re.search(r"Active: (\w+)(?: \(([^()\n]*)\))?(.*)", body)
        if not active or "not-found" in loaded:
            continue  # many clusters run the same program as a pod, so a unit that is not installed is no fault
        journal = [line for line in body.partition("\n\n")[2].strip().splitlines() if ": Consumed " not in line]
        # A unit that was told to stop logs errors on its way out, and they are not why it stopped.
        stops = [line for line in journal if "systemd[1]: Stopp" in line] if active[1] == "inactive" else []
        telling = stops or [line for line in journal if _TROUBLE.search(line)] or journal
        yield HostService(
            host=host,
            unit=unit,
            state=active[1],
            detail=active[2] or "",
            enabled="; disabled" not in loaded,
            age=seconds(active[3].partition(";")[2]),
            last_line="" if active[1] == "active" else scrub.message("".join(telling[-1:])),
            source=source,
        )
