"""The addresses that workloads are configured to call, and what each leads to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import final

from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.stating import Proof
from housecall.analysis.kubernetes.view import Key, View
from housecall.core.cluster import Container, Service

SETTING_LENGTH = 2_000  # a longer value is a file, not a list of options

_HOST = r"[a-zA-Z0-9][a-zA-Z0-9.-]{0,252}"
_URL = re.compile(rf"(?:jdbc:)?([a-z][a-z0-9+]{{0,20}}):///?(?:[^@/\s]*@)?({_HOST})(?::(\d{{1,5}}))?(?:[/?;]|$)")
_PLACE = re.compile(rf"({_HOST})(?::(\d{{1,5}}))?")
_PLACE_NAME = re.compile(r"(?i)(?:HOSTS?|HOSTNAME|ADDRS?|ADDRESS|SERVERS?|ENDPOINT)$")
_OWN_NAME = re.compile(r"(?i)LISTEN|BIND|ADVERTISE|ALLOWED|NO_PROXY|^HOST(?:NAME)?$|IMAGE")
_DEFAULT_PORTS = {"http": 80, "https": 443, "mysql": 3306, "postgres": 5432, "postgresql": 5432, "redis": 6379}
# Each family of stores: the names that its images, hosts and variables go by, and its usual ports.
_STORES = {
    "sql": (r"mysql|maria|percona|postgres|mssql|oracle|cockroach", {1433, 1521, 3306, 5432, 26257}),
    "cache": (r"redis|valkey|memcache", {6379, 11211}),
    "broker": (r"rabbit|amqp|kafka", {5672, 9092}),
    "document": (r"mongo|cassandra|elastic", {9042, 9200, 27017}),
}


@dataclass(frozen=True)
class Setting:
    value: str
    holder: str  # such as "environment variable" or "Secret db key"; the variable's name follows it
    source: str


@final
@dataclass(frozen=True)
class Address:
    app: App
    variable: str
    host: str
    port: int | None
    port_variable: str  # the same as `variable`, unless the port is set apart
    setting: Setting
    port_setting: Setting
    key: Key | None  # the Service that it names; None for a host outside the cluster
    service: Service | None
    target: App | None

    @property
    def place(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    @property
    def proof(self) -> Proof:
        given = self.place if self.port_variable == self.variable else self.host
        return Proof(self.setting.source, f"{self.app.name}: {self.setting.holder} {self.variable} points at {given}")

    @property
    def port_proof(self) -> Proof:
        if self.port_variable == self.variable:
            return self.proof
        where = f"{self.port_setting.holder} {self.port_variable}"
        return Proof(self.port_setting.source, f"{self.app.name}: {where} gives port {self.port} for {self.host}")

    @property
    def aliases(self) -> tuple[str, ...]:
        """How a log line may name it."""
        return (self.host, *([self.service.cluster_ip] if self.service and self.service.cluster_ip != "None" else []))


class Addresses:
    def __init__(self, view: View) -> None:
        self._view = view
        self._namespaces = {namespace for namespace, _ in (*view.apps, *view.services)}
        self.of = {app: list(self._read(app)) for app in view.apps.values()}
        self.to: dict[Key, list[Address]] = defaultdict(list)
        self.callers: dict[App, list[Address]] = defaultdict(list)
        for address in (address for addresses in self.of.values() for address in addresses):
            if address.key:
                self.to[address.key].append(address)
            if address.target and address.target is not address.app:
                self.callers[address.target].append(address)

    def _read(self, app: App) -> Iterator[Address]:
        for container in app.spec.containers:
            settings = environment(self._view, app, container)
            for name, setting in settings.items():
                for host, port, port_name in _places(name, settings):
                    key = self._service_named(host.lower(), app.namespace)
                    service = self._view.services.get(key) if key else None
                    target = self._view.owner(service) if service else self._view.apps.get(key or ("", ""))
                    yield Address(app, name, host, port, port_name, setting, settings[port_name], key, service, target)

    def _service_named(self, host: str, namespace: str) -> Key | None:
        name, in_cluster, _ = f"{host}.".partition(".svc.")
        parts = name.strip(".").split(".")
        if host == "localhost" or parts[-1].isdigit():
            return None
        if len(parts) == 1:
            return namespace, parts[0]
        if (namespace, parts[-1]) in self._view.services and parts[0][-1:].isdigit():
            return namespace, parts[-1]  # one pod of a StatefulSet
        namesake = len(parts) == 2 and (namespace, parts[0]) in self._view.services
        return (parts[-1], parts[-2]) if in_cluster or namesake or parts[-1] in self._namespaces else None


def environment(view: View, app: App, container: Container) -> dict[str, Setting]:
    """A container's variables, as far as their values are known."""
    settings = {}
    for reference in container.variables_from:
        if holder := view.settings(reference.kind, app.namespace, reference.name):
            for key, value in holder.values.items():
                where = f"{reference.kind} {holder.name} key" + (f" {key} via variable" if reference.prefix else "")
                settings[reference.prefix + key] = Setting(value, where, holder.source)
    for variable in container.variables:
        settings.pop(variable.name, None)
        if variable.value is not None:
            settings[variable.name] = Setting(variable.value, "environment variable", app.source)
        elif (used := variable.reference) and (holder := view.settings(used.kind, app.namespace, used.name)):
            for key in filter(holder.values.get, used.keys):
                where = f"{used.kind} {used.name} key {key} via variable"
                settings[variable.name] = Setting(holder.values[key], where, holder.source)
    return settings


def settings_like(view: View, app: App, pattern: str) -> dict[str, Proof]:
    """What fits `pattern` in its commands and in its variables, written NAME=value; each with where it is set."""
    hits = {}
    for container in app.containers:
        for hit in re.finditer(pattern, container.command[:SETTING_LENGTH]):
            hits[hit[0]] = Proof(app.source, f"{app.name}: its command has {hit[0]}")
        for name, one in environment(view, app, container).items():
            for hit in re.finditer(pattern, f"{name}={one.value}"[:SETTING_LENGTH]):
                shown = hit[0] if hit[0].startswith(f"{name}=") else f"{name} has {hit[0]}"
                hits[hit[0]] = Proof(one.source, f"{app.name}: {one.holder} {shown}")
    return hits


def _places(name: str, settings: dict[str, Setting]) -> Iterator[tuple[str, int | None, str]]:
    if _OWN_NAME.search(name):
        return
    for part in settings[name].value.strip().split(","):
        if url := _URL.match(part):
            if url[1] not in ("file", "unix", "s3", "gs", "sqlite", "lb"):
                yield url[2], int(url[3]) if url[3] else _DEFAULT_PORTS.get(url[1]), name
        elif (place := _PLACE.fullmatch(part)) and place[2] and not place[1].isdigit():
            yield place[1], int(place[2]), name
        elif place and _PLACE_NAME.search(name) and re.search(r"[a-z.]", part) and part not in ("true", "false"):
            sibling = _PLACE_NAME.sub("port" if name.islower() else "PORT", name)
            port = settings[sibling].value if sibling in settings else ""
            yield (place[1], int(port), sibling) if re.fullmatch(r"[0-9]{1,5}", port) else (place[1], None, name)


def store_family(app: App) -> str | None:
    """Which kind of database, cache or broker it is, if any."""
    image = "".join(container.image.rpartition("/")[2] for container in app.containers[:1])
    ports = {port.number for port in app.ports}
    return next((family for family, (name, usual) in _STORES.items() if ports & usual or re.match(name, image)), None)


def family_called(address: Address) -> str | None:
    if address.target and (family := store_family(address.target)):
        return family
    named = f"{address.variable}_{address.host}".lower()
    known = (family for family, (name, usual) in _STORES.items() if address.port in usual or re.search(name, named))
    return next(known, "sql" if re.search(r"(?:^|_)(?:db|database)_", named) else None)
