"""Follow the incidents' journal into the outbox, and send what is due. Any number of workers may do so at once."""

import asyncio
import json
import logging
import time
from datetime import datetime, timedelta

from housecall.core.config import Settings
from housecall.core.errors import StoreError, why_failed
from housecall.core.handover import Handover
from housecall.core.inspection import Inspection
from housecall.core.notices import Bulletin, Kind, Letter
from housecall.core.redaction import redact_record
from housecall.core.serving import ServerSettings
from housecall.incidents.notify import slack_fixes
from housecall.incidents.notify.channel import UndeliveredError
from housecall.incidents.notify.sending import Sender, channel_for
from housecall.incidents.notify.settings import bulletin_channels, channels
from housecall.reports.bulletins import findings_bulletin, handover_bulletin
from housecall.store import Store

LEASE = timedelta(seconds=60)  # a worker that dies holds a channel this long; a turn and its last requests take less
TURN_SECONDS = 5.0
FIRST_REST, LONGEST_REST = 2.0, 300.0  # seconds, doubled for each failure in a row
LONGEST_ASKED_REST = 3600.0
PATIENCE = timedelta(days=1)  # after this, news is history

_log = logging.getLogger(__name__)


def deliver(store: Store, settings: Settings, now: datetime) -> int:
    """One pass. Says how many messages were dealt with."""
    if not (configured := channels(settings)):
        return 0
    console = console_address(settings)
    for name, channel in configured.items():
        _follow(store, name, now)
        if channel.type == "slack":
            slack_fixes.follow(store, name, channel, now)

    async def every_channel() -> list[int]:
        turns = (_turn(name, Sender(store, each, console), now) for name, each in configured.items())
        return await asyncio.gather(*turns)

    return sum(asyncio.run(every_channel()))


def console_address(settings: Settings) -> str:
    return settings.section("server", ServerSettings).url or ""


def post_handover(store: Store, settings: Settings, handover: Handover) -> list[str]:
    """Queue it, and say for which channels."""
    names = list(bulletin_channels(settings))
    key = f"handover:{handover.until.isoformat()}"
    post(store, dict.fromkeys(names, handover_bulletin(handover)), "handover", key, handover.until)
    return names


def post_findings(store: Store, settings: Settings, inspection: Inspection) -> None:
    """Queue what is new or worse. A quiet inspection says nothing."""
    news = [each for each in inspection.findings if (each.new or each.worse) and each.severity != "info"]
    bulletins = {
        name: findings_bulletin(own)
        for name, channel in bulletin_channels(settings).items()
        if (own := [each for each in news if channel.wants([each.component, *each.affected])])
    }
    post(store, bulletins, "findings", f"findings:{inspection.id}", inspection.created_at)


def post(store: Store, bulletins: dict[str, Bulletin], kind: Kind, key: str, now: datetime) -> None:
    for name, bulletin in bulletins.items():
        content = json.dumps(redact_record(bulletin).model_dump(mode="json"))
        store.outbox.add([Letter(channel=name, key=key, subject=key, kind=kind, created_at=now, content=content)])


def _follow(store: Store, channel: str, now: datetime) -> None:
    if (cursor := store.outbox.cursor(channel)) is None:
        store.outbox.open(channel, store.incidents.last_number(), now)
        return
    while entries := store.incidents.journal_after(cursor):
        letters = [
            Letter(
                channel=channel,
                key=f"entry:{entry.number}",
                subject=entry.incident_id,
                kind="incident",
                notifies=entry.notifies and now - entry.time < PATIENCE,
                created_at=now,
                content=json.dumps(redact_record(entry).model_dump(mode="json")),
            )
            for entry in entries
        ]
        store.outbox.follow(channel, letters, after=cursor, up_to=entries[-1].number)
        cursor = entries[-1].number


async def _turn(name: str, sender: Sender, now: datetime) -> int:
    outbox, began = sender.store.outbox, time.monotonic()
    if (failures := outbox.claim(name, now, now + LEASE)) is None:
        return 0
    done, rest = 0, timedelta(0)
    while not rest and time.monotonic() - began < TURN_SECONDS and (letters := outbox.next(name)):
        try:
            told = await sender.send(letters, now)
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - one message must not stop the others
            failures, rest = _failed(sender.store, letters, error, failures, now)
        else:
            done += 1
            if told:  # what is passed over must neither hold up the rest, nor pass for the end of an outage
                failures, rest = 0, channel_for(sender.settings).pace
    outbox.release(name, now + timedelta(seconds=time.monotonic() - began) * bool(rest) + rest, failures)
    return done


def _failed(
    store: Store, letters: list[Letter], error: Exception, failures: int, now: datetime
) -> tuple[int, timedelta]:
    """Note it, and give the channel's failures in a row, and its rest."""
    problem = why_failed(error)
    hopeless, asked = (error.for_good, error.retry_after) if isinstance(error, UndeliveredError) else (False, 0)
    store.outbox.failed(letters, problem, for_good=hopeless or now - letters[-1].created_at > PATIENCE)
    _log.warning("A notification to %s was not delivered: %s", letters[0].channel, problem)
    backoff = min(FIRST_REST * 2 ** min(failures, 10), LONGEST_REST)
    return failures + (not hopeless), timedelta(seconds=max(backoff, min(asked, LONGEST_ASKED_REST)))
