"""What databases, caches and brokers answer their clients, and whose fault that is."""

import re
from collections import defaultdict
from collections.abc import Iterator

from housecall.analysis.kubernetes.addresses import Address, family_called, settings_like, store_family
from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.log_clues import Clue
from housecall.analysis.kubernetes.notation import names
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    LIKELY,
    PLAUSIBLE,
    STRONG,
    SUSPECT,
    VERIFIED,
    Finding,
    Proof,
    about,
    found,
    standing,
)
from housecall.core.facts import Role

MANY_CLIENTS = 3  # so many do not all get their own settings wrong at once
TINY_POOL = 3  # libraries default to five or ten connections

# What a database may answer, and whether that is the database's own fault.
ANSWERS = {
    "exhausted": ("dependency.exhausted", True),
    "replica": ("dependency.read-only", True),
    "store-full": ("dependency.full", True),
    "store-unready": ("dependency.unready", True),
    "locks": ("dependency.locks", True),
    "credentials": ("dependency.credentials", False),
    "privileges": ("dependency.privileges", False),
    "schema": ("dependency.schema", False),
}
_OWN_FAULTS = [signature for signature, (_, own) in ANSWERS.items() if own]
# How the answers of stores other than SQL databases are told.
_DIALECTS = {
    "cache": r"(?i)[rj]edis|WRONGPASS|NOAUTH|NOPERM|MISCONF|OOM command|READONLY you|number of clients|\bERR "
    r"|CLUSTERDOWN|MASTERDOWN",
    "broker": r"(?i)ACCESS_REFUSED|SASL|amqp|kafka",
    "document": r"(?i)mongo|bad auth|NotWritablePrimary|not authorized on|AuthenticationFailed|allow-delete|flood-st",
}
# The settings behind an answer, in the commands and variables of whoever is at fault.
_SETTINGS = {
    "exhausted": r"(?i)\w{0,30}max.?(?:(?:user.)?connections|clients)[= ]\d+",
    "store-full": r"(?i)\w{0,30}maxmemory(?:.policy)?[= ][\w-]+",
    "replica": r"(?i)--(?:super.)?read.only(?:=\w+)?|default_transaction_read_only=\w+",
    "schema": r"(?i)^\w{0,40}(?:DATABASE|DB_?NAME|_DB|SCHEMA)=[\w-]+$",
}
_POOL_SIZE = (
    r"(?i)[\w.-]{0,60}(?:max(?:imum)?.?pool(?:.?size)?|pool.?(?:size|max(?:.?(?:size|conns))?)|(?:db|database).pool"
    r"|max.?(?:active|open.?conn(?:ection)?s)|connection.?limit)=\d{1,6}\b"
)
_REPLICAS = re.compile(r"(?i)replica|follower|slave|secondary|standby|(?:^|[.-])(?:ro|read(?:er|only)?)(?:[.-]|$)")
Report = tuple[App, Clue, Address | None]


def examine_stores(scene: Scene) -> Iterator[Finding]:
    """An answer that many clients get is one fault, and the database's."""
    groups: dict[tuple[str, App | None], list[Report]] = defaultdict(list)
    for app in scene.apps:
        if store_family(app):
            # A database also logs its clients' mistakes, which are theirs.
            if clue := scene.logs.first(app, *_OWN_FAULTS):
                groups[clue.signature, app].append((app, clue, None))
        elif clue := scene.logs.first(app, *ANSWERS):
            address = _store_meant(scene, app, clue)
            groups[clue.signature, address.target if address else None].append((app, clue, address))
    for (signature, store), reports in groups.items():
        kind, stores_fault = ANSWERS[signature]
        clients = [app for app, _, _ in reports if app is not store]
        if signature == "replica" and store:
            stores_fault = not _sent_to_replicas(scene, store, reports)
        if store and (stores_fault or (len(clients) >= MANY_CLIENTS and signature != "replica")):
            strength = VERIFIED if any(app.failing for app in clients) else LIKELY if clients else SUSPECT
            passing = signature == "locks" or (signature == "store-unready" and store.failing)
            yield _of_store(scene, store, kind, reports).at(min(strength, SUSPECT) if passing else strength)
        else:
            yield from (_turned_away(scene, kind, report, stores_fault) for report in reports if report[0] is not store)


def examine_pools(scene: Scene) -> Iterator[Finding]:
    """A pool runs dry because it is tiny, or because its database holds on to the connections."""
    by_store: dict[App, list[Report]] = defaultdict(list)
    for app in scene.apps:
        if not (clue := scene.logs.first(app, "pool")):
            continue
        sizes = settings_like(scene.view, app, _POOL_SIZE)
        proofs = clue.proof, *sizes.values(), standing(app.troubled[0]) if app.troubled else None
        if tiny := [one for one in sizes if 0 < int(one.rpartition("=")[2]) <= TINY_POOL]:
            strength = STRONG if app.failing else LIKELY
            finding = found(about(app), "dependency.pool-size", "pool", clue.quote, "more", *proofs, strength=strength)
            yield finding.adding({"setting": names(tiny)})
            continue
        finding = found(about(app), "dependency.pool", "pool", clue.quote, "a connection", *proofs, role="symptom")
        yield finding.at(VERIFIED if app.failing else LIKELY)
        if (address := _store_meant(scene, app, clue)) and address.target:
            by_store[address.target].append((app, clue, address))
    for store, reports in by_store.items():
        if len(reports) >= MANY_CLIENTS and not store.failing:
            yield _of_store(scene, store, "dependency.stalled", reports).at(LIKELY)


def stores_speaking(scene: Scene, app: App, line: str) -> list[Address]:
    """The stores that it calls, of the family whose wording this line has."""
    family = next((name for name, pattern in _DIALECTS.items() if re.search(pattern, line)), "sql")
    return [address for address in scene.addresses.of[app] if family_called(address) == family]


def _store_meant(scene: Scene, app: App, clue: Clue) -> Address | None:
    """The address that an answer came from: the one that the line names, or the only store that speaks that way."""
    stores = stores_speaking(scene, app, clue.lines[0])
    if clue.signature == "replica":  # writes go to the primary, where it has an address for each
        stores.sort(key=lambda one: bool(_REPLICAS.search(one.host)))
    named = [address for address in stores if clue.naming(*address.aliases)]
    return named[0] if named else stores[0] if len({one.target or one.host for one in stores}) == 1 else None


def _sent_to_replicas(scene: Scene, store: App, reports: list[Report]) -> bool:
    """Whether the refused clients use a Service for replicas, or at any rate another than the other clients do."""
    used = [address for _, _, address in reports if address]
    refused = {address.app for address in used}
    keys = {address.key for address in used}
    others = (one for one in scene.addresses.callers.get(store, ()) if one.app not in refused)
    elsewhere = any(one.key not in keys and not _REPLICAS.search(one.host) for one in others)
    return bool(used) and (elsewhere or all(_REPLICAS.search(address.host) for address in used))


def _of_store(scene: Scene, store: App, kind: str, reports: list[Report]) -> Finding:
    clients = [app.name for app, _, _ in reports if app is not store]
    first = reports[0][1]
    return found(
        about(store),
        kind,
        store.name,
        first.quote,
        "an answer",
        first.proof,
        *_behind(scene, store, first),
        *(proof for _, clue, address in reports[:3] for proof in (clue.proof, address and address.proof)),
        explains=clients,
        clients=names(clients, "its clients"),
    )


def _turned_away(scene: Scene, kind: str, report: Report, stores_fault: bool) -> Finding:
    """Stated of the client: it is at fault, or else the store is not among the workloads that were shown."""
    app, clue, address = report
    name = "its database" if address is None else address.target.name if address.target else address.host
    if address and clue.signature == "replica":
        name = f"{address.host} ({address.variable})"
    strength = (VERIFIED if app.failing else LIKELY) * (PLAUSIBLE if stores_fault else 1)
    proofs = clue.proof, address and address.proof, *(() if stores_fault else _behind(scene, app, clue))
    role: Role = "symptom" if stores_fault else "origin"
    return found(
        about(app), kind, name, clue.quote, "an answer", *proofs, strength=strength, role=role, clients=app.name
    )


def _behind(scene: Scene, app: App, clue: Clue) -> list[Proof]:
    if clue.signature == "credentials":
        return [
            Proof(app.source, f"{app.name}: {one.name} comes from {one.reference.kind} {one.reference.name}")
            for container in app.containers
            for one in container.variables
            if one.reference and re.search(r"(?i)passw|_pass$|pwd", one.name)
        ][:2]
    pattern = _SETTINGS.get(clue.signature)
    return list(settings_like(scene.view, app, pattern).values())[:2] if pattern else []
