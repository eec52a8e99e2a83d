"""The `kubernetes` connection: the API server, reached as the source of that name reaches it."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime

from housecall.core.deadline import seconds_left
from housecall.devices.connection import Operation, Result, Status
from housecall.devices.http import exchange
from housecall.devices.kubernetes.arguments import Cordon, Rescale, Scale, Workload
from housecall.devices.kubernetes.cluster import DENIED, Cluster
from housecall.devices.kubernetes.places import Place
from housecall.devices.kubernetes.rollouts import CHANGE_CAUSE, RESTARTED_AT, Revision, describe
from housecall.devices.stopping import StopError
from housecall.net.client import Http
from housecall.signals.kubernetes.tree import Json, Tree
from housecall.signals.live.kubernetes.access import Access, find_access
from housecall.signals.live.kubernetes.settings import KubernetesSettings

ACCESS_LASTS = 60.0  # seconds; a credential plugin is slow, and its token may expire during a long rollout


class Kubernetes(Cluster):
    settings = KubernetesSettings
    # kubectl's --current-replicas would need the right to `update`, which a fix is not given.
    operations = {**Cluster.operations, "scale": Operation(Rescale, changes=True)}

    def __init__(self, settings: KubernetesSettings) -> None:
        self.place = Place(settings.url, settings.kubeconfig, settings.context)
        self._settings = settings
        self._access: Access | None = None
        self._found_at = 0.0
        self._secrets: set[str] = set()

    async def get(self, path: str) -> Tree:
        return await self._send(path)

    async def roll_back(self, asked: Workload, workload: Tree, revision: Revision) -> None:
        """The template is replaced whole: merged, it would keep whatever the bad release added."""
        notes = workload["metadata.annotations"].mapping
        cause = "/metadata/annotations/" + CHANGE_CAUSE.replace("/", "~1")
        patch: list[Json] = [
            {"op": "test", "path": "/metadata/uid", "value": workload["metadata.uid"].text},
            {"op": "replace", "path": "/spec/template", "value": revision.template},
        ]
        # Or `rollout history` would give the old template the bad release's reason.
        if revision.cause and notes:
            patch.append({"op": "add", "path": cause, "value": revision.cause})
        elif CHANGE_CAUSE in notes:
            patch.append({"op": "remove", "path": cause})
        await self._send(asked.path, patch)

    async def restart(self, asked: Workload) -> None:
        notes = {RESTARTED_AT: datetime.now(UTC).isoformat(timespec="milliseconds")}
        await self._send(asked.path, {"spec": {"template": {"metadata": {"annotations": notes}}}})

    async def scale(self, asked: Scale) -> None:
        wanted: Json = {"replicas": asked.replicas}
        if not isinstance(asked, Rescale) or asked.current is None:
            await self._send(f"{asked.path}/scale", {"spec": wanted})
            return
        found: Json = {"replicas": asked.current} if asked.current else {}  # the server leaves a zero out
        patch: list[Json] = [
            {"op": "test", "path": "/spec", "value": found},
            {"op": "replace", "path": "/spec", "value": wanted},
        ]
        try:
            await self._send(f"{asked.path}/scale", patch)
        except StopError as stop:
            # The server does not say that it was the test that failed. The wanted number may be an earlier attempt's.
            now = await self._replicas(asked) if stop.result.status == "failed" else None
            if now not in (None, asked.current, asked.replicas):
                said = f"Somebody else has just scaled {asked} from {asked.current} to {now}."
                raise StopError("failed", said, overtaken=True) from None
            raise

    async def cordon(self, asked: Cordon) -> None:
        await self._send(asked.path, {"spec": {"unschedulable": asked.cordoned}})

    def secrets(self) -> Collection[str]:
        return self._secrets

    async def close(self) -> None:
        self._access = None

    async def _replicas(self, asked: Workload) -> object:
        with suppress(StopError):
            return describe(await self._object(asked.path, asked.resource.kind))["replicas"]
        return None

    async def _send(self, path: str, patch: Json | list[Json] | None = None) -> Tree:
        access = await self._find_access()
        if (seconds := seconds_left()) <= 0:
            raise StopError("unreachable", "The time was up before the request could be sent.")
        http = Http(access.settings, access.tls)  # of its own, since the credentials are renewed while others run
        try:
            if patch is None:
                result = await exchange(http, "GET", path, seconds, changing=False)
            else:
                kind = {"Content-Type": f"application/{'json' if isinstance(patch, list) else 'merge'}-patch+json"}
                result = await exchange(http, "PATCH", path, seconds, changing=True, headers=kind, body=patch)
        finally:
            self._secrets |= http.secrets
            await http.close()
        if result.status != "ok":
            raise StopError(_meaning(result, changing=patch is not None), result.detail)
        return Tree(result.value)

    async def _find_access(self) -> Access:
        if self._access is None or time.monotonic() - self._found_at > ACCESS_LASTS:
            self._access, self._found_at = await asyncio.to_thread(find_access, self._settings), time.monotonic()
        return self._access


def _meaning(result: Result, changing: bool) -> Status:
    answer = Tree(result.value)
    if DENIED.search(answer["message"].text):
        return "refused"
    if not changing:
        return "unreachable" if result.status == "unknown" else result.status
    return "unknown" if answer["code"].number == 500 else result.status  # it may have lost etcd after the write
