"""Stores alerts before they are acknowledged. Posts that wait together share a transaction, and so one fsync."""

import asyncio
import json
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from fastapi import HTTPException

from housecall.core import json_text
from housecall.core.errors import StoreError
from housecall.core.incidents import Batch, Delivery
from housecall.incidents.webhooks import read_webhook
from housecall.server.context import Context

MOST_WAITING = 50_000  # alerts in memory
MOST_AT_ONCE = 5000  # in one transaction, unless one post has more; other writers wait for it
WAIT_SECONDS = 10.0  # after which a sender is better off trying again, perhaps on another worker
SMALL_BODY = 8192  # bytes that are read sooner than a thread is woken


@dataclass(frozen=True)
class _Post:
    deliveries: Sequence[Delivery]
    stored: Future[None] = field(default_factory=Future)


class Intake:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._readers = ThreadPoolExecutor(2, "intake-reading")
        self._writer = ThreadPoolExecutor(1, "intake-writing")
        self._lock = threading.Lock()
        self._posts: list[_Post] = []
        self._waiting = 0

    async def read(self, source: str, body: bytes) -> Batch:
        if len(body) <= SMALL_BODY:
            return _read(source, body)
        return await asyncio.get_running_loop().run_in_executor(self._readers, _read, source, body)

    async def keep(self, deliveries: Sequence[Delivery]) -> None:
        """Returns once they are committed. Raises 503 or StoreError; a repeat of what did get stored is harmless."""
        if not deliveries:
            return
        post = _Post(deliveries)
        with self._lock:
            if self._waiting and self._waiting + len(deliveries) > MOST_WAITING:
                raise HTTPException(503, "Alerts are arriving faster than they can be stored. Send these again.")
            self._posts.append(post)
            self._waiting += len(deliveries)
        self._writer.submit(self._write)
        try:
            await asyncio.wait_for(asyncio.wrap_future(post.stored), WAIT_SECONDS)
        except TimeoutError:
            raise HTTPException(503, "The database is too slow to store these alerts. Send them again.") from None

    def close(self) -> None:
        self._readers.shutdown(wait=False, cancel_futures=True)
        self._writer.shutdown(wait=False, cancel_futures=True)

    def _write(self) -> None:
        """There is a call for each post, so none is left behind."""
        if posts := [post for post in self._take() if post.stored.set_running_or_notify_cancel()]:
            self._commit(posts)
            self._context.wake()

    def _take(self) -> list[_Post]:
        with self._lock:
            count = size = 0
            for post in self._posts:
                if count and size + len(post.deliveries) > MOST_AT_ONCE:
                    break
                count, size = count + 1, size + len(post.deliveries)
            taken, self._posts = self._posts[:count], self._posts[count:]
            self._waiting -= size
        return taken

    def _commit(self, posts: Sequence[_Post]) -> None:
        try:
            deliveries = [delivery for post in posts for delivery in post.deliveries]
            self._context.store.incidents.add(deliveries, self._context.clock())
        except Exception as error:  # noqa: BLE001 - raised again in each request
            for post in posts:
                if len(posts) > 1 and not isinstance(error, StoreError):
                    self._commit([post])  # one sender's odd alert must not cost the others theirs
                else:
                    post.stored.set_exception(error)
        else:
            for post in posts:
                post.stored.set_result(None)


def _read(source: str, body: bytes) -> Batch:
    try:
        # One stray byte in an annotation is no reason to lose a group of alerts.
        document = json_text.load(body.decode(json.detect_encoding(body), errors="replace"))
    except json_text.JsonError as error:
        raise HTTPException(400, f"The body is {error}.") from None
    return read_webhook(source, document)
