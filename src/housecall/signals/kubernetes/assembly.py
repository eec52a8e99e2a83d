"""Joins what several sources said of each object into one cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from housecall.core.cluster import Cluster, HostService, Listing
from housecall.signals.kubernetes.commands import CLUSTER_WIDE, Kubectl, is_built_in
from housecall.signals.kubernetes.credentials import Scrubber
from housecall.signals.kubernetes.records import Context, build_objects, last_seen
from housecall.signals.kubernetes.tree import PRINTED, Json, Tree, merged


class Form(IntEnum):
    """In rising order of how much each shows."""

    TABLE = 1
    DESCRIPTION = 2
    DOCUMENT = 3


@dataclass(frozen=True)
class Sighting:
    """What one command or file showed."""

    source: str
    form: Form
    objects: Sequence[Json]
    command: Kubectl | None = None  # None for a manifest
    whole: bool = False  # whether it showed every object of the command's kinds
    namespace: str | None = None  # as "No resources found in shop namespace." gives it away


@dataclass(frozen=True)
class Usual:
    """The namespace meant where none is given."""

    of_commands: str
    of_manifests: str


def assemble(sightings: Sequence[Sighting], host_services: Sequence[HostService], scrub: Scrubber) -> Cluster:
    usual = _usual_namespaces(sightings)
    live = _join(sightings, usual, live=True)
    declared = _join(sightings, usual, live=False)
    now = max((moment for tree, _ in live for moment in _signs_of_life(tree) if moment), default=None)
    context = Context(scrub, now)
    return Cluster(
        observed_at=now,
        live=build_objects(live, context),
        declared=build_objects(declared, context),
        host_services=tuple(host_services),
        listings=tuple(_listings(sightings, usual)),
    )


def _usual_namespaces(sightings: Sequence[Sighting]) -> Usual:
    printed: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    written: Counter[str] = Counter()
    for sighting in sightings:
        command = sighting.command
        if command and command.namespace:
            asked[command.namespace] += 1
        elif not (command and command.everywhere):
            places = [sighting.namespace or "", *(Tree(one)["metadata.namespace"].text for one in sighting.objects)]
            (printed if command else written).update(filter(None, places))
    del asked["kube-system"]
    # Someone who types -n for their own namespace has not made it the default one.
    return Usual(_commonest(printed or (Counter() if asked else written)), _commonest(asked or printed or written))


def _commonest(namespaces: Counter[str]) -> str:
    return next((name for name, _ in namespaces.most_common(1)), "default")


def _is_live(tree: Tree) -> bool:
    # `--dry-run` prints an empty status, so only what a server fills in counts.
    filled = any(tree["status"].mapping.values()) or tree["status.conditions"].items
    return bool(filled or tree["metadata.uid"] or tree["metadata.resourceVersion"] or tree["kind"].text == "Event")


def _join(sightings: Sequence[Sighting], usual: Usual, live: bool) -> list[tuple[Tree, str]]:
    joined: dict[tuple[str, ...], tuple[Json, str]] = {}
    for sighting in sorted(sightings, key=lambda sighting: sighting.form):
        if sighting.command and not live:
            continue
        for found in sighting.objects:
            tree = Tree(found)
            kind = tree["kind"].text
            if live != bool(sighting.command or _is_live(tree)) or not is_built_in(tree):
                continue
            asked = (sighting.command.namespace or usual.of_commands) if sighting.command else usual.of_manifests
            namespace = "" if kind in CLUSTER_WIDE else tree["metadata.namespace"].text or asked
            found = merged(found, {"metadata": {"namespace": namespace}})
            key = (kind, namespace, *_identity(tree))
            before = joined[key][0] if key in joined else {}
            if sighting.form is Form.DOCUMENT:
                found.pop(PRINTED, None)
                whole = found | ({PRINTED: before[PRINTED]} if PRINTED in before and kind in ("Pod", "Node") else {})
            else:
                whole = merged(before, {PRINTED: {}} | found)
            if key[2]:
                joined[key] = whole, sighting.source
    return [(Tree(found), source) for found, source in joined.values()]


def _identity(tree: Tree) -> tuple[str, ...]:
    if tree["kind"].text != "Event":
        return (tree["metadata.name"].text,)
    about = tree["involvedObject"] or tree["regarding"]
    return about["name"].text, about["kind"].text, tree["reason"].text, (tree["message"] or tree["note"]).text


def _signs_of_life(tree: Tree) -> list[datetime | None]:
    if tree["kind"].text == "Node":
        return [
            tree[PRINTED]["renewed"].time,
            *(one["lastHeartbeatTime"].time for one in tree["status.conditions"].items),
        ]
    return [last_seen(tree)] if tree["kind"].text == "Event" else []


def _listings(sightings: Sequence[Sighting], usual: Usual) -> Iterator[Listing]:
    sources: dict[tuple[str, str | None], str] = {}
    for sighting in sightings:
        if (command := sighting.command) and sighting.whole:
            for kind in command.kinds:
                everywhere = command.everywhere or kind in CLUSTER_WIDE
                sources.setdefault(
                    (kind, None if everywhere else command.namespace or usual.of_commands), sighting.source
                )
    for (kind, namespace), source in sources.items():
        yield Listing(kind=kind, namespace=namespace, source=source)
