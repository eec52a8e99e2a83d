"""Reads `kubectl` output, `systemctl` output and manifests into typed cluster state."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from housecall.core.cluster import Cluster, HostService, Objects
from housecall.core.report import SourceStatus
from housecall.signals.kubernetes.assembly import Form, Sighting, assemble
from housecall.signals.kubernetes.commands import Kubectl, Systemctl, read_command
from housecall.signals.kubernetes.credentials import Scrubber, credentials_in
from housecall.signals.kubernetes.descriptions import read_descriptions
from housecall.signals.kubernetes.documents import flaw, read_documents
from housecall.signals.kubernetes.listings import read_tables
from housecall.signals.kubernetes.systemd import read_units
from housecall.signals.kubernetes.tree import Json, Tree, UnreadableError

# What `kubectl` writes to standard error, which people record along with the output.
_NOTICE = re.compile(r"(?:Warning: |[IWE]\d{4} \d\d:|No resources found)")
_FAILURE = re.compile(r"(?i:error)(?: from server|:)|The connection to the server|Unable to connect to the server")


@dataclass(frozen=True)
class ClusterReading:
    cluster: Cluster | None = None  # None when nothing could be read
    problems: tuple[SourceStatus, ...] = ()
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # for scrubbing logs; never to be stored


def read_cluster(commands: Mapping[str, str], manifests: Mapping[str, str]) -> ClusterReading:
    """Read command lines with their output, and manifests by file name. What cannot be read is named and left out."""
    sightings: list[Sighting] = []
    hosts: list[tuple[str, str, str]] = []
    problems: dict[str, tuple[int, list[str]]] = {}  # source to (objects read all the same, what was wrong)
    for line, output in commands.items():
        try:
            command = read_command(line)
            if isinstance(command, Systemctl):
                hosts.append((command.host, _plain(output), line))
            elif command.kinds:
                sighting, wrong = _read_output(line, command, _plain(output))
                sightings.append(sighting)
                if wrong:
                    problems[line] = _sound(sighting.objects), wrong
        except UnreadableError as error:
            problems[line] = 0, [str(error)]
    for name, text in manifests.items():
        objects, wrong = read_documents(_plain(text))
        sightings.append(Sighting(name, Form.DOCUMENT, objects))
        if wrong:
            problems[name] = _sound(objects), wrong

    secrets = frozenset(
        filter(None, (value for one in sightings for found in one.objects for value in credentials_in(Tree(found))))
    )
    scrub = Scrubber.of(secrets)
    units: list[HostService] = []
    for host, output, line in hosts:
        try:
            units += read_units(host, output, scrub.message(line), scrub)
        except UnreadableError as error:
            problems[line] = 0, [str(error)]
    cluster = assemble([replace(one, source=scrub.message(one.source)) for one in sightings], units, scrub)
    empty = cluster.live == cluster.declared == Objects() and not units and not cluster.listings
    statuses = tuple(
        SourceStatus(
            name=scrub.message(name),
            outcome="partial" if rows else "failed",
            rows=rows,
            detail=scrub.message("; ".join(wrong[:3])),
        )
        for name, (rows, wrong) in problems.items()
    )
    return ClusterReading(None if empty else cluster, statuses, secrets)


def _sound(objects: Sequence[Json]) -> int:
    return sum(flaw(one) is None for one in objects)


def _plain(text: str) -> str:
    """Undo what Windows and terminals add."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return re.sub(r"\x1b\[[0-9;]{0,20}m", "", text) if "\x1b" in text else text


def _read_output(line: str, command: Kubectl, text: str) -> tuple[Sighting, list[str]]:
    empty_in = re.search(r"(?m)^No resources found in (\S+) namespace", text)
    lines = text.split("\n")
    # A description holds the user's own text at the margin, so only what precedes it can be kubectl's remarks.
    own = next((index for index, one in enumerate(lines) if one.startswith("Name:")), len(lines))
    wrong = [one for one in lines[:own] if _FAILURE.match(one)]
    text = "\n".join([one for one in lines[:own] if not (_NOTICE.match(one) or _FAILURE.match(one))] + lines[own:])
    if command.verb == "describe":
        form, objects = Form.DESCRIPTION, list(read_descriptions(command, text))
    elif command.output in ("yaml", "json"):
        objects, unread = read_documents(text)
        form, wrong = Form.DOCUMENT, wrong + unread
    elif command.output in ("", "wide"):
        form, objects = Form.TABLE, list(read_tables(command, text))
    else:
        raise UnreadableError("record it with no `-o`, or with `-o wide`, `-o yaml` or `-o json`")
    return Sighting(line, form, objects, command, command.whole and not wrong, empty_in and empty_in[1]), wrong
