"""A Kubernetes cluster, through its API server."""

import asyncio
from collections.abc import Collection

from housecall.signals.answer import Answer
from housecall.signals.live.kubernetes.access import find_access
from housecall.signals.live.kubernetes.api import Api
from housecall.signals.live.kubernetes.changes import read_changes
from housecall.signals.live.kubernetes.checkup import check_cluster
from housecall.signals.live.kubernetes.inventory import Inventory
from housecall.signals.live.kubernetes.kubectl import Kubectl
from housecall.signals.live.kubernetes.logs import read_logs
from housecall.signals.live.kubernetes.settings import KubernetesSettings
from housecall.signals.live.kubernetes.state import read_state
from housecall.signals.live.source import Query, Source

_WITHOUT_LOGS = ("kubernetes.state", "changes.recent")


class Kubernetes(Source):
    Settings = KubernetesSettings
    capabilities = (*_WITHOUT_LOGS, "logs.tail", "logs.lines")
    settings: KubernetesSettings

    def __init__(self, settings: KubernetesSettings) -> None:
        super().__init__(settings)
        if not settings.max_logs:
            self.capabilities = _WITHOUT_LOGS  # type: ignore[misc, assignment]
        self._opening: asyncio.Task[None] | None = None
        self._inventory: Inventory | None = None

    async def fetch(self, query: Query) -> Answer:
        inventory, kubectl = await self._opened(), Kubectl(self.settings.context)
        if query.capability == "kubernetes.state":
            return await read_state(inventory, kubectl, query)
        if query.capability == "changes.recent":
            return await read_changes(inventory, kubectl, query)
        return await read_logs(inventory, kubectl, query, self.settings.max_logs)

    async def check(self) -> str:
        return await check_cluster(await self._opened(), reads_logs=self.settings.max_logs > 0)

    def secrets(self) -> Collection[str]:
        return self._inventory.api.http.secrets if self._inventory else ()

    async def close(self) -> None:
        if self._inventory:
            self._inventory.cancel()
            await self._inventory.api.http.close()

    async def _opened(self) -> Inventory:
        """A credential plugin runs once, however many queries arrive together."""
        self._opening = self._opening or asyncio.create_task(self._open())
        await asyncio.shield(self._opening)
        assert self._inventory
        return self._inventory

    async def _open(self) -> None:
        self._inventory = Inventory(Api(await asyncio.to_thread(find_access, self.settings)), self.settings)
