"""The lists of one run: which namespaces they cover, and what they lack. Each is fetched once."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from housecall.core.errors import SourceError
from housecall.core.phrases import first_few
from housecall.signals.live.kubernetes.api import Api, Listed
from housecall.signals.live.kubernetes.items import Item
from housecall.signals.live.kubernetes.resources import RESOURCES
from housecall.signals.live.kubernetes.settings import KubernetesSettings, is_namespace

GRANT = "deploy/kubernetes/rbac.yaml grants all that Housecall needs."
MOST_NAMED = 8


@dataclass(frozen=True)
class Scope:
    namespaces: tuple[str | None, ...]  # None stands for all
    lost: str = ""  # what was meant to be in it, and is not
    absent: tuple[str, ...] = ()  # namespaces that were named, and do not exist

    def __str__(self) -> str:
        named = list(filter(None, self.namespaces))
        return f"namespace{'s' * (len(named) > 1)} {', '.join(named)}" if named else "all namespaces"


@dataclass(frozen=True)
class Stock:
    scope: Scope
    lists: tuple[Listed, ...]

    def of(self, *kinds: str) -> list[Item]:
        return [item for listed in self.lists if listed.resource.kind in kinds for item in listed.items]

    def losses(self, *kinds: str) -> list[str]:
        """Sentences on what is missing of these kinds."""
        lists = [listed for listed in self.lists if listed.resource.kind in kinds]
        problems: dict[str, list[str]] = defaultdict(list)
        for listed in lists:
            if listed.problem:
                problems[listed.problem].append(listed.resource.plural)
        said = [f"{named(plurals).capitalize()}: {problem.rstrip('.')}." for problem, plurals in problems.items()]
        return list(filter(None, [self.scope.lost, missing_rights(lists), *said]))


class Inventory:
    def __init__(self, api: Api, settings: KubernetesSettings) -> None:
        self.api = api
        self._settings = settings
        self._lists: dict[tuple[str, str | None, str], asyncio.Task[Listed]] = {}

    async def listed(self, kind: str, namespace: str | None = None, fields: str = "") -> Listed:
        if (key := (kind, namespace, fields)) not in self._lists:
            work = self.api.list_all(RESOURCES[kind], namespace, self._settings.max_rows, fields)
            self._lists[key] = asyncio.create_task(work)
        return await asyncio.shield(self._lists[key])  # another query may be waiting for it too

    async def stock(self, namespace: str | None, kinds: Sequence[str]) -> Stock:
        """Raises SourceError if none of it can be read."""
        scope = await self.scope(namespace)
        wanted = [(kind, one) for kind in kinds for one in (scope.namespaces if RESOURCES[kind].namespaced else [None])]
        stock = Stock(scope, tuple(await asyncio.gather(*(self.listed(*pair) for pair in wanted))))
        if not any(listed.whole or listed.items for listed in stock.lists if listed.resource.namespaced):
            raise SourceError(" ".join(stock.losses(*kinds)))
        return stock

    async def scope(self, namespace: str | None) -> Scope:
        """The event's namespace, else those of the settings, else as much as the credentials may read."""
        if wanted := (namespace,) if namespace else self._settings.namespaces:
            absent = {name: why for name in wanted if (why := await self._absence(name))}
            if len(absent) == len(wanted):
                raise SourceError(" ".join(absent.values()))
            return Scope(tuple(name for name in wanted if name not in absent), " ".join(absent.values()), (*absent,))
        if not (await self._first_pod(None)).forbidden:
            return Scope((None,))
        own = self.api.access.namespace if is_namespace(self.api.access.namespace) else "default"
        if (await self._first_pod(own)).forbidden:
            raise SourceError(
                f"The credentials may list pods neither across the cluster nor in namespace {own}. "
                f"Name those that they may read in `namespaces`, or with --namespace. {GRANT}"
            )
        lost = f"Only namespace {own} was read, since the credentials may not list pods across the cluster."
        return Scope((own,), f"{lost} If that is meant, say so with `namespaces: [{own}]`.")

    def cancel(self) -> None:
        for task in self._lists.values():
            task.cancel()

    async def _first_pod(self, namespace: str | None) -> Listed:
        """Asked before all else, so that a server that is down or refuses the login is asked nothing more."""
        if (key := ("Pod", namespace, "first")) not in self._lists:
            self._lists[key] = asyncio.create_task(self.api.list_all(RESOURCES["Pod"], namespace, 1))
        pods = await asyncio.shield(self._lists[key])
        if pods.problem and not pods.items:
            raise SourceError(pods.problem)
        return pods

    async def _absence(self, name: str) -> str:
        """The API lists a namespace that does not exist as an empty one."""
        if is_namespace(name) and (await self._first_pod(name)).items:
            return ""
        listed = await self.listed("Namespace")
        names = [item.name for item in listed.items]
        if name in names or (is_namespace(name) and not listed.whole):
            return ""
        near = get_close_matches(name.lower(), names)
        hint = f" It may be {' or '.join(near)}." if near else f" There are: {named(names)}." if names else ""
        return f"{self.api.place} has no namespace {name[:80]}.{hint}"


def missing_rights(lists: Iterable[Listed]) -> str:
    denied: dict[str | None, list[str]] = defaultdict(list)
    for listed in lists:
        if listed.forbidden:
            denied[listed.namespace].append(listed.resource.name)
    parts = [", ".join(names) + (f" in namespace {where}" if where else "") for where, names in denied.items()]
    return f"The credentials may not list {'; nor '.join(parts)}. {GRANT}" if parts else ""


def named(names: Iterable[str]) -> str:
    return first_few(names, MOST_NAMED)
