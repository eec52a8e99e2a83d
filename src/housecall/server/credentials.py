"""Tells whose a token or a session is. Each is looked up anew, so that revoking holds on every worker at once."""

import asyncio
import hmac
import logging
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import TypeVar

from fastapi import HTTPException

from housecall.core.access import Actor
from housecall.core.errors import StoreError
from housecall.server.context import Context
from housecall.server.rates import Allowances
from housecall.store.access import ENVIRONMENT_NAME, TOKEN_BYTES, TOKEN_PREFIX, digest

SESSION_LIFE = timedelta(days=14)  # outlasts a week on call, so that nobody hunts for a token at night
USE_NOTED_EVERY = timedelta(hours=1)
LOOKUP_THREADS = 4  # of its own, so that slow pages cannot keep a webhook waiting

WRONG_TRIES = 20  # from one address at once
WRONG_TRIES_PER_SECOND = 0.2
UNGUESSABLE_LENGTH = 20  # a shorter $HOUSECALL_TOKEN may be a word

T = TypeVar("T")
log = logging.getLogger(__name__)


class Credentials:
    def __init__(self, context: Context, environment_token: str | None) -> None:
        self._access, self._clock = context.store.access, context.clock
        self._environment_token = environment_token
        self._wrong_tries = Allowances(WRONG_TRIES_PER_SECOND, WRONG_TRIES)
        self._holders: set[str] = set()  # addresses that have shown the environment's token
        self._noted: dict[str, datetime] = {}
        self._lookups = ThreadPoolExecutor(LOOKUP_THREADS, "credentials")
        self._notes = ThreadPoolExecutor(1, "token-use")

    async def of_token(self, token: str, address: str) -> Actor:
        """Raises 401, or 429 for an address that keeps guessing.

        A good token that cannot be guessed is let in all the same: the guesser may share a proxy with Alertmanager.
        """
        actor = None
        if self._is_environments(token):
            suspect = address not in self._holders and self._wrong_tries.left(address, self._clock()) < 1
            if len(token) >= UNGUESSABLE_LENGTH or not suspect:
                self._holders.add(address)
                actor = Actor(name=ENVIRONMENT_NAME, role="admin")
        elif token.startswith(TOKEN_PREFIX):
            actor = await self._off_the_loop(lambda: self._stored(digest(token)))
        if actor:
            return actor
        if self._wrong_tries.take(address, self._clock()):
            raise HTTPException(401, "That token is not valid. It may have been revoked, or have expired.")
        raise HTTPException(429, "Too many wrong tokens came from this address. Wait a minute.")

    async def of_session(self, session: str) -> Actor | None:
        def look_up() -> Actor | None:
            if (voucher := self._access.voucher(digest(session), self._clock())) is None:
                return None
            if self._environment_token and voucher == _keyed(session, self._environment_token):
                return Actor(name=ENVIRONMENT_NAME, role="admin")
            return self._stored(voucher)

        actor = await self._off_the_loop(look_up)
        return actor and actor.model_copy(update={"csrf": _keyed(session, "csrf")})

    def begin_session(self, token: str) -> str:
        """The session's secret. It blocks, and the token must have been checked."""
        session, now = secrets.token_hex(TOKEN_BYTES), self._clock()
        # A plain digest of a token that a person chose could be cracked from a backup.
        voucher = _keyed(session, token) if self._is_environments(token) else digest(token)
        self._access.add_session(digest(session), voucher, now, now + SESSION_LIFE)
        return session

    def end_session(self, session: str) -> None:
        self._access.end_session(digest(session))

    def close(self) -> None:
        self._lookups.shutdown(cancel_futures=True)
        self._notes.shutdown()

    def _is_environments(self, token: str) -> bool:
        return bool(self._environment_token) and hmac.compare_digest(
            digest(token), digest(self._environment_token or "")
        )

    def _stored(self, token_digest: str) -> Actor | None:
        now = self._clock()
        if (token := self._access.token(token_digest, now)) is None:
            return None
        noted = self._noted.get(token_digest, token.used_at)
        if noted is None or now - noted >= USE_NOTED_EVERY:
            self._noted[token_digest] = now
            self._notes.submit(self._note_use, token_digest, now)
        return Actor(name=token.name, role=token.role, spaces=token.spaces)

    def _note_use(self, token_digest: str, now: datetime) -> None:
        try:
            self._access.note_use(token_digest, now)
        except StoreError as error:
            log.warning("A token's use was not noted: %s", error)

    async def _off_the_loop(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._lookups, work)


def _keyed(session: str, text: str) -> str:
    return hmac.digest(session.encode(errors="replace"), text.encode(errors="replace"), "sha256").hex()
