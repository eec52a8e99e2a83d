"""Approve a session, end it, and hand back what its process could not. Any worker can do these."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from housecall.api.fixing.orders import estate_of
from housecall.control.live import accounts
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, HousecallError
from housecall.core.incidents import Page
from housecall.core.policy import LONGEST_APPROVAL, Policy
from housecall.core.stabilizing import Account, approval
from housecall.guard import granting
from housecall.guard.deciding import plain
from housecall.guard.rules import policy_from
from housecall.guard.turning import Turner
from housecall.store import Store
from housecall.store.access import HOUSECALL
from housecall.store.ids import LAST
from housecall.store.stabilizing import Kept

PATIENCE = timedelta(seconds=45)  # for handing back: by default, a change whose answer was lost is settled in 40 s
HEAD_START = timedelta(seconds=3)
TOO_OLD = "A day has passed, so it is handed back only if a person asks."
GONE = "Its process ended without handing back."


def account(store: Store, name: str) -> Account:
    return accounts.account_of(store.stabilizing.find(name), _now())


def latest(store: Store, limit: int, offset: int = 0) -> list[Account]:
    return [accounts.account_of(each, _now()) for each in store.stabilizing.latest(limit, offset)]


def page(store: Store, limit: int, offset: int) -> Page[Account]:
    total = store.stabilizing.count()
    return Page[Account](items=tuple(latest(store, limit, min(offset, total))), total=total)


def unfinished(store: Store) -> list[Account]:
    found = (accounts.account_of(each, _now()) for each in store.stabilizing.unfinished())
    return [each for each in found if each.status != "ended"]


def meant(store: Store, name: str | None) -> str:
    """With no name, the one session that waits, acts or owes, even if a later one only watches."""
    if name is not None:
        return name
    ids = [each.session.id for each in unfinished(store) if each.session.acts]
    if len(ids) > 1:
        raise HousecallError(f"Several sessions are unfinished. Name one: {', '.join(ids)}")
    return ids[0] if ids else LAST


def approve(store: Store, settings: Settings, name: str, *, seen: str, by: str, address: str = "") -> Account:
    """Of one that acts already, it renews the approval. Raises HousecallError."""
    kept = _of_this_estate(store, settings, name)
    stands, session = accounts.account_of(kept, _now()), kept.session
    check_approvable(stands)
    if seen != stands.seen:
        raise HousecallError(f"That is not the digest of what session {session.id} asks for. Look at it again.")
    grant = granting.approve(store, policy_from(settings)(), session, by, _now(), address).grant
    assert grant
    store.stabilizing.note(session.id, [approval(grant, renewed=bool(session.grant))])
    return account(store, session.id)


def check_approvable(stands: Account) -> None:
    if stands.status not in ("waiting", "acting"):
        why = "only watches" if stands.status == "watching" else "has ended"
        raise HousecallError(f"Session {stands.session.id} {why}. Start one with `housecall stabilize --apply`.")


def close(store: Store, name: str, *, by: str, address: str = "") -> Account:
    """End a session, and send nothing. It needs no policy: to stop is always safe."""
    return _close(store, account(store, name), by, address, keep=False)


def keep(store: Store, settings: Settings, name: str, *, by: str, address: str = "") -> Account:
    """End a session, and leave its settings for good. Raises HousecallError."""
    stands = account(store, name)
    if reason := granting.cannot_keep(policy_from(settings)(), stands.session, by):
        store.access.record(_now(), by, "stabilize.keep.refused", stands.session.id, reason, address)
        raise HousecallError(reason)
    return _close(store, stands, by, address, keep=True)


def _close(store: Store, stands: Account, by: str, address: str, *, keep: bool) -> Account:
    reason = GONE if stands.abandoned else f"{plain(by)} ended it."
    granting.close(store, stands.session.id, reason, by, _now(), keep=keep, address=address)
    return account(store, stands.session.id)


def end(store: Store, settings: Settings, name: str, *, by: str, patience: timedelta = PATIENCE) -> Account:
    """End a session and hand its settings back, on a person's word."""
    session_id = close(store, name, by=by).session.id
    # Its own process, if there is one, knows best what is under way.
    end_of_waiting = _now() + min(patience, HEAD_START)
    while accounts.is_attended(kept := store.stabilizing.find(session_id), _now()) and _now() < end_of_waiting:
        if not any(each.in_question for each in kept.holdings):
            break
        time.sleep(accounts.PAUSE)
    if any(each.state == "held" for each in account(store, session_id).holdings):
        _of_this_estate(store, settings, session_id)
        asyncio.run(_hand_back(store, settings, session_id, asked=True, patience=patience))
    return account(store, session_id)


def settle(store: Store, settings: Settings, patience: timedelta = timedelta(0)) -> list[Account]:
    """Hand back what sessions that are over still hold. Returns those that owed something."""
    settled = []
    for kept in store.stabilizing.unfinished():
        stands, session = accounts.account_of(kept, now := _now()), kept.session
        if stands.status not in ("owing", "ended") or not estate_of(settings).covers(kept.estate):
            continue
        if not session.ended_at:
            store.stabilizing.end(session.id, now, GONE if stands.abandoned else granting.TIME_IS_UP, by=HOUSECALL)
        elif accounts.is_attended(kept, now):
            continue
        # After that long, what is in force may well be what everybody has come to rely on.
        if now - kept.seen_at > LONGEST_APPROVAL:
            if any(each.state == "held" and not (each.owed and each.refused) for each in kept.holdings):
                granting.set_aside(store.grants, session.id, now, TOO_OLD)
        elif kept.holdings:
            asyncio.run(_hand_back(store, settings, session.id, asked=False, patience=patience))
        settled += [account(store, session.id)] * bool(stands.owed)
    return settled


@asynccontextmanager
async def open_turner(store: Store, settings: Settings) -> AsyncIterator[tuple[Turner, tuple[str, ...]]]:
    """With the devices and action files that were left out."""
    from housecall.devices.catalogue import load_actions
    from housecall.devices.registry import open_devices

    actions = load_actions(settings)
    async with open_devices(settings) as devices:
        yield Turner(store, devices, actions, _policy(settings)), (*devices.problems.values(), *actions.problems)


async def _hand_back(store: Store, settings: Settings, session_id: str, *, asked: bool, patience: timedelta) -> None:
    async with open_turner(store, settings) as (turner, _):
        await accounts.hand_back(turner, session_id, asked=asked, patience=patience)


def _of_this_estate(store: Store, settings: Settings, name: str) -> Kept:
    kept = store.stabilizing.find(name)
    if not estate_of(settings).covers(kept.estate):
        raise HousecallError(
            f"Session {kept.session.id} began with the devices of {kept.estate.config}, and {settings.path} has "
            "others. Name that file with --config."
        )
    return kept


def _policy(settings: Settings) -> Callable[[], Policy]:
    """The file is read at every change, but parsed only when it differs: that of a large fleet takes a while."""
    read = policy_from(settings)
    parsed = lru_cache(maxsize=1)(lambda _: read())

    def policy() -> Policy:
        try:
            return parsed(settings.path.read_bytes())
        except OSError as error:
            raise ConfigError(f"Cannot read {settings.path}: {error.strerror}.") from None

    return policy


def _now() -> datetime:
    return datetime.now(UTC)
