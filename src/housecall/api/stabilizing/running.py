"""Run one session in this process. Start at `stabilize`."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from housecall.api.fixing.orders import estate_of
from housecall.api.running import new_id
from housecall.api.stabilizing import deciding
from housecall.control.live import accounts
from housecall.control.live.commanding import Commander, open_controller
from housecall.control.live.meter import Meter
from housecall.control.live.prometheus import open_meter
from housecall.control.live.settings import StabilizeSettings
from housecall.control.live.steering import Steering
from housecall.control.live.surveying import survey
from housecall.control.live.translating import fleet_of
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, HousecallError, StoreError
from housecall.core.policy import LONGEST_APPROVAL, Permission
from housecall.core.redaction import redact
from housecall.core.stabilizing import Account, Moment, Session
from housecall.guard import granting
from housecall.guard.deciding import plain
from housecall.guard.limits import closed
from housecall.guard.turning import Turner
from housecall.store import Store
from housecall.store.access import HOUSECALL
from housecall.workflows.liveness import new_identity

USUAL_TIME = timedelta(minutes=15)
WAITING_PAUSE = 0.5  # seconds between looks at whether somebody has approved
ONE_LOOK = "It was asked for one look."


@dataclass(frozen=True)
class Wish:
    services: Sequence[str] = ()  # none means all that are configured
    apply: bool = False
    lasts: timedelta | None = None
    commander: Commander = "rules"
    once: bool = False
    weights: Path | None = None


@dataclass(frozen=True)
class Attendant:
    """The person at a session."""

    name: str
    begun: Callable[[Session, Permission], object] = lambda *_: None
    # Asked again and again while it waits: True approves, False ends it, None leaves it to others for now.
    answer: Callable[[Session], bool | None] = lambda _: None
    watch: Callable[[Moment], object] = lambda _: None
    interrupted: Callable[[], str] = lambda: ""  # why it is to end now, if so


def stabilize(
    store: Store, settings: Settings, wish: Wish, attendant: Attendant, meter: Meter | None = None
) -> Account:
    """However it ends, short of the process's death, the settings are handed back first. Raises HousecallError."""
    wanted = StabilizeSettings.of(settings).only(wish.services)
    if wish.lasts is not None and not timedelta(0) < wish.lasts <= LONGEST_APPROVAL:
        raise HousecallError("A session lasts longer than no time, and a day at most.")
    return deciding.account(store, asyncio.run(_session(store, settings, wanted, wish, attendant, meter)))


async def _session(
    store: Store, settings: Settings, wanted: StabilizeSettings, wish: Wish, attendant: Attendant, meter: Meter | None
) -> str:
    async with AsyncExitStack() as stack:
        turner, problems = await stack.enter_async_context(deciding.open_turner(store, settings))
        lacking: Sequence[str] = ()
        if meter is None:
            meter = await stack.enter_async_context(open_meter(settings, wanted))
            lacking = meter.lacking()
        session = await _plan(turner, settings, wanted, wish, attendant, lacking, problems)
        fleet, every = fleet_of(wanted, session.knobs), wanted.every.total_seconds()
        controller = await stack.enter_async_context(open_controller(settings, session, fleet, every))
        permission = _permission(turner, session)
        store.stabilizing.add(session, new_identity(), estate_of(settings))
        steering = Steering(turner, session, wanted, meter, controller.tick, attendant.watch)
        controller.on_trouble = lambda words: steering.tell(Moment(at=turner.clock(), kind="warning", words=words))
        reason = "Its process was interrupted, or met an error."
        try:
            attendant.begun(session, permission)
            reason = await _approval(turner, settings, session, permission, attendant) or await _steer(
                steering, wish, attendant
            )
        finally:
            await _finish(turner, session, steering, attendant, reason)
        return session.id


async def _plan(
    turner: Turner,
    settings: Settings,
    wanted: StabilizeSettings,
    wish: Wish,
    attendant: Attendant,
    lacking: Sequence[str],
    problems: Sequence[str],
) -> Session:
    usual = min(USUAL_TIME, turner.policy().approval_lasts)
    try:
        found = await survey(turner, wanted)
    except ConfigError as error:
        raise ConfigError(" ".join([f"{settings.path}: {str(error).rstrip('.')}.", *problems[:1]])) from None
    return Session(
        id=new_id(),
        acts=wish.apply,
        asked_by=plain(attendant.name),
        created_at=turner.clock(),
        seconds=(wish.lasts or usual).total_seconds(),
        commander=wish.commander,
        weights=str(wish.weights.absolute()) if wish.weights else "",
        services=tuple(wanted.services),
        knobs=found.knobs,
        warnings=tuple(map(redact, (*found.left_out, *lacking, *problems))),
    )


def _permission(turner: Turner, session: Session) -> Permission:
    """Nobody is asked to approve what could not begin."""
    held = [holding for each in turner.store.stabilizing.unfinished() for holding in each.holdings]
    standing = turner.store.guard.standing(session.id, turner.clock())
    if obstacle := closed(standing) or granting.taken(session.knobs, held):
        return Permission(verdict="forbidden", reason=obstacle)
    return granting.permission(turner.policy(), session)


async def _approval(
    turner: Turner, settings: Settings, session: Session, permission: Permission, attendant: Attendant
) -> str:
    """Wait for it. Returns why there is none, if so."""
    if not session.acts or permission.verdict == "forbidden":
        return permission.reason if session.acts else ""
    store, given_up_at = turner.store, turner.clock() + turner.policy().approval_lasts
    while not (session := store.stabilizing.beat(session.id, now := turner.clock())).grant:
        if reason := session.reason or attendant.interrupted() or "Nobody approved it in time." * (now > given_up_at):
            return reason
        if (answer := attendant.answer(session)) is False:
            return f"{attendant.name} did not approve it."
        if answer:
            try:
                deciding.approve(store, settings, session.id, seen=session.seen, by=attendant.name)
            except HousecallError as error:  # such as that only others may approve it, who still can
                attendant.watch(Moment(at=now, kind="warning", words=redact(str(error))))
        else:
            await asyncio.sleep(WAITING_PAUSE)
    return ""


async def _steer(steering: Steering, wish: Wish, attendant: Attendant) -> str:
    if not wish.once:
        return await steering.run(attendant.interrupted)
    await steering.tick()
    return ONE_LOOK


async def _finish(turner: Turner, session: Session, steering: Steering, attendant: Attendant, reason: str) -> None:
    """Nothing is sent unrecorded, so the way back waits for a database that has gone away."""
    given_up_at = turner.clock() + deciding.PATIENCE * session.acts
    while True:
        try:
            return await _wind_up(turner, session, steering, attendant, reason)
        except StoreError:
            if turner.clock() >= given_up_at:
                for knob, value in steering.hands.moved() * session.acts:
                    words = f"{knob.name} may still be {knob.said(value)}, and was found at {knob.said(knob.original)}."
                    attendant.watch(Moment(at=turner.clock(), kind="warning", service=knob.service, words=words))
                raise
        await asyncio.sleep(accounts.PAUSE)


async def _wind_up(turner: Turner, session: Session, steering: Steering, attendant: Attendant, reason: str) -> None:
    refused = reason == steering.hands.refusal and reason != granting.TIME_IS_UP
    turner.store.stabilizing.end(session.id, turner.clock(), plain(reason), by=HOUSECALL, refused=refused)
    under_way = steering.hands.under_way
    if not session.acts:
        for task in under_way.values():
            task.cancel()
    steering.save()
    happened = await accounts.hand_back(turner, session.id, patience=deciding.PATIENCE, under_way=under_way)
    await asyncio.gather(*under_way.values(), return_exceptions=True)
    steering.save()
    for moment in happened:
        attendant.watch(moment)
