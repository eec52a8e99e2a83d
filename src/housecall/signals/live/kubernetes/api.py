"""GET requests to the API server, and its lists page by page."""

import asyncio
import json
from dataclasses import dataclass
from urllib.parse import quote

from housecall.core.errors import SourceError
from housecall.net.client import Http, Parameters
from housecall.net.failures import RefusedError
from housecall.signals.kubernetes.tree import Json, Tree
from housecall.signals.live.kubernetes.access import Access
from housecall.signals.live.kubernetes.items import Item, read_item
from housecall.signals.live.kubernetes.kubectl import Kubectl
from housecall.signals.live.kubernetes.resources import RESOURCES, Resource

PAGE = 500  # as kubectl asks
MOST_IDLE_PAGES = 100  # a filtered list may have empty pages, but not without end


@dataclass(frozen=True)
class Listed:
    """The objects of one kind, in one namespace or in all."""

    resource: Resource
    namespace: str | None
    items: tuple[Item, ...] = ()
    forbidden: bool = False
    problem: str = ""  # any other reason why some or all are missing
    remaining: int = 0  # how many a cap left unread, where the server says

    @property
    def whole(self) -> bool:
        return not (self.forbidden or self.problem)


class Api:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.http = Http(access.settings, access.tls)
        self._specs: dict[str, Json] = {}

    @property
    def place(self) -> str:
        """Which cluster this is, to open a sentence. The wrong one is an easy mistake to make."""
        context = self.access.context
        return f"The cluster of context {context}" if context else f"The cluster at {self.http.settings.url}"

    async def get(self, path: str, params: Parameters | None = None) -> bytes:
        try:
            return (await self.http.send(path, params)).content
        except RefusedError as error:
            if error.status == 401 and self.access.who:
                command = Kubectl(self.access.context).command(None, "get", "pods")
                raise SourceError(
                    f"{self.http.settings.url} does not accept the credentials of {self.access.who}. "
                    f"They may have expired: log in again, and see that `{command}` works."
                ) from None
            raise

    async def log(self, namespace: str, pod: str, params: Parameters) -> bytes:
        return await self.get(f"{RESOURCES['Pod'].path(namespace)}/{quote(pod, safe='')}/log", params)

    async def list_all(self, resource: Resource, namespace: str | None, most: int, fields: str = "") -> Listed:
        """What could be read, with the reason if that is not all. `fields` is a field selector."""
        items: dict[tuple[str, str], Item] = {}
        remaining = None
        try:
            remaining = await self._pages(resource, namespace, most, fields, items)
            capped = f"only the first {most:,} were read. Name a namespace, or raise `max_rows`"
            problem = "" if remaining is None else capped
        except SourceError as error:
            status = error.status if isinstance(error, RefusedError) and is_status(error) else 0
            if status == 403:
                return Listed(resource, namespace, tuple(items.values()), forbidden=True)
            problem = f"this cluster does not serve {resource.path(None)}" if status == 404 else str(error)
        return Listed(resource, namespace, tuple(items.values())[:most], problem=problem, remaining=remaining or 0)

    async def _pages(
        self, resource: Resource, namespace: str | None, most: int, fields: str, items: dict[tuple[str, str], Item]
    ) -> int | None:
        """Fills `items`. Gives None if that is all, else how many more there are, or zero if that is not known."""
        token, expired, idle = "", False, 0
        while idle < MOST_IDLE_PAGES:
            asked = {"limit": str(min(PAGE, most - len(items))), "continue": token, "fieldSelector": fields}
            try:
                content = await self.get(resource.path(namespace), {key: text for key, text in asked.items() if text})
            except RefusedError as error:
                if error.status != 410 or expired:
                    raise
                # The list's snapshot is gone. The server may offer to go on from the present one.
                token, expired = Tree(error.body)["metadata.continue"].text, True
                if not token:
                    items.clear()
                continue
            page, metadata = await asyncio.to_thread(self._page, resource, content)
            token, before = metadata["continue"].text, len(items)
            items.update(((item.namespace, item.name), item) for item in page)
            if not token or len(items) >= most:
                over = max(len(items) - most, 0)
                return over + (metadata["remainingItemCount"].number or 0) if token or over else None
            idle += len(items) == before
        raise SourceError("its pages did not end")

    def _page(self, resource: Resource, content: bytes) -> tuple[list[Item], Tree]:
        try:
            page = Tree(json.loads(content))
        except (ValueError, RecursionError):
            page = Tree()
        if page["kind"].text != f"{resource.kind}List":
            raise SourceError(
                f"{self.http.settings.url} answered, but not as a Kubernetes API server does. "
                "It may be a login page or a dashboard: check the address and its path prefix."
            )
        found = (one.value for one in page["items"].items if isinstance(one.value, dict))
        return [read_item(resource.kind, one, self._specs) for one in found], page["metadata"]


def is_status(error: RefusedError) -> bool:
    """Whether the API server itself refused, and not a proxy before it."""
    return Tree(error.body)["kind"].text == "Status"
