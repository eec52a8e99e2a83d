"""What `housecall doctor` says of a cluster. It learns each right by using it, since to ask would take a POST."""

import asyncio
import json

from housecall.core.errors import SourceError
from housecall.core.phrases import counted
from housecall.net.failures import RefusedError
from housecall.signals.kubernetes.tree import Tree
from housecall.signals.live.kubernetes.api import Api
from housecall.signals.live.kubernetes.inventory import GRANT, Inventory, Stock, missing_rights
from housecall.signals.live.kubernetes.resources import RESOURCES

_NO_SUCH_POD = "housecall-doctor"  # rights are checked first, so "not found" means "allowed"
_TOO_MIGHTY = f"This is an administrator's certificate, which could change anything; {GRANT}"


async def check_cluster(inventory: Inventory, reads_logs: bool) -> str:
    api, scope = inventory.api, await inventory.scope(None)
    own = [resource for resource in RESOURCES.values() if resource.namespaced]
    shared = [resource for resource in RESOURCES.values() if not resource.namespaced]
    inside = await asyncio.gather(*(api.list_all(one, namespace, 1) for namespace in scope.namespaces for one in own))
    outside = await asyncio.gather(*(api.list_all(one, None, 1) for one in shared))
    failed = tuple(one for one in (*inside, *outside) if one.problem and not one.items)
    problems = Stock(scope, failed).losses(*RESOURCES) if failed else []
    if reads_logs and (denied := [one for one in scope.namespaces if not await _may_read_logs(api, one)]):
        where = f" in namespace {', '.join(filter(None, denied))}" if any(denied) else ""
        problems.append(f"The credentials may not get pods/log{where}: grant that, or set `max_logs: 0`.")
    rights = missing_rights([*inside, *outside])
    if problems or any(one.forbidden for one in inside) or scope.absent:
        raise SourceError(" ".join(dict.fromkeys(filter(None, [scope.lost, *problems, rights]))))
    pods = [one for one in inside if one.resource.kind == "Pod"]
    if not any(one.items for one in pods):
        raise SourceError(f"{api.http.settings.url} has no pod in {scope}. Check `context` and `namespaces`.")
    count = sum(len(one.items) + one.remaining for one in pods)
    who = f" as {api.access.who}" if api.access.who else ""
    found = f"Kubernetes{await _version(api)}{who}: {counted(count, 'pod')} in {scope}."
    # A Role cannot grant these, and a team that has only a namespace is served all the same.
    limits = rights and rights.replace(GRANT, "Faults in those will be missed, and reports will say so.")
    excess = _TOO_MIGHTY if api.access.administrator else ""
    return " ".join(filter(None, [found, scope.lost, limits, excess]))


async def _may_read_logs(api: Api, namespace: str | None) -> bool:
    try:
        await api.log(namespace or "default", _NO_SUCH_POD, {"limitBytes": 1})
    except RefusedError as error:
        return error.status != 403
    return True


async def _version(api: Api) -> str:
    try:
        return f" {Tree(json.loads(await api.get('/version')))['gitVersion'].text}".rstrip()
    except (SourceError, ValueError):
        return ""
