"""Slack's buttons. Slack waits three seconds for an answer, so the work is done after it."""

import asyncio
import hmac
import json
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import parse_qs

from housecall.api import approving
from housecall.core.config import Settings
from housecall.core.errors import HousecallError, SourceError
from housecall.core.redaction import redact
from housecall.incidents.feedback import pass_on
from housecall.incidents.notify import slack_blocks
from housecall.incidents.notify.settings import SlackSettings, channels
from housecall.incidents.notify.slack import Slack
from housecall.incidents.notify.slack_blocks import APPROVE, CONFIRM, CORRECT, DENY
from housecall.store import open_store

MOST_AGE_SECONDS = 300  # an older request may be a recording
SUBMIT = "submit"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clicked:
    status: int
    body: dict[str, Any] | None = None
    later: Callable[[], None] | None = None  # it blocks


@dataclass(frozen=True)
class _Click:
    action: str
    user: str
    channel: str
    incident: str
    run: str
    trigger: str = ""
    cause: str = ""
    note: str = ""


@dataclass(frozen=True)
class _Vote:
    action: str
    user: str
    channel: str
    fix: str
    seen: str


def handle(settings: Settings, headers: Mapping[str, str], body: bytes, now: datetime) -> Clicked:
    lowered = {name.lower(): value for name, value in headers.items()}
    slacks = {name: each for name, each in channels(settings).items() if isinstance(each, SlackSettings)}
    if not (signers := {name: each for name, each in slacks.items() if _is_signed(each, lowered, body, now)}):
        return Clicked(401, {"detail": "The signature is missing, wrong or too old."})
    try:
        if body.lstrip().startswith(b"{"):
            return Clicked(200, {"challenge": str(json.loads(body)["challenge"])})
        form = parse_qs(body.decode())
        click = None if "ssl_check" in form else _read(json.loads(form["payload"][0]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Clicked(400, {"detail": "This is not an interaction that Housecall asked for."})
    if click is None:
        return Clicked(200)
    if isinstance(click, _Vote):
        return Clicked(200, later=partial(_decide, settings, Slack(next(iter(signers.values()))), click, now))
    return Clicked(200, later=partial(_carry_out, settings, signers, click, now))


def _is_signed(slack: SlackSettings, headers: Mapping[str, str], body: bytes, now: datetime) -> bool:
    sent_at = headers.get("x-slack-request-timestamp", "")
    if not (sent_at.isascii() and sent_at.isdigit() and len(sent_at) < 12):
        return False
    try:
        secret = slack.signing_secret.reveal() if slack.signing_secret else ""
    except SourceError as error:
        _log.warning("Slack's signing secret cannot be read: %s", error)
        return False
    expected = "v0=" + hmac.new(secret.encode(), f"v0:{sent_at}:".encode() + body, "sha256").hexdigest()
    matches = hmac.compare_digest(expected.encode(), headers.get("x-slack-signature", "").encode(errors="replace"))
    return bool(secret) and matches and abs(now.timestamp() - int(sent_at)) <= MOST_AGE_SECONDS


def _read(payload: dict[str, Any]) -> _Click | _Vote | None:
    """None for what needs no work: Slack reports a click on a mere link too."""
    user = str(payload["user"]["id"])
    if payload["type"] == "view_submission" and payload["view"]["callback_id"] == CORRECT:
        channel, incident, run = payload["view"]["private_metadata"].split()
        typed = payload["view"]["state"]["values"]
        cause, note = ((typed[name][name]["value"] or "").strip() for name in ("cause", "note"))
        return _Click(SUBMIT, user, channel, incident, run, cause=cause, note=note)
    if payload["type"] == "block_actions" and (action := payload["actions"][0])["action_id"] in (CONFIRM, CORRECT):
        incident, run = action["value"].split()
        return _Click(action["action_id"], user, str(payload["channel"]["id"]), incident, run, payload["trigger_id"])
    if payload["type"] == "block_actions" and action["action_id"] in (APPROVE, DENY):
        fix, seen = action["value"].split()
        return _Vote(action["action_id"], user, str(payload["channel"]["id"]), fix, seen)
    return None


def _decide(settings: Settings, slack: Slack, vote: _Vote, now: datetime) -> None:
    """The policy says whose click counts. The fix's own message shows the result, so only a refusal is answered."""
    by, config = f"slack:{vote.user}", settings.path if settings.path.exists() else None
    try:
        if vote.action == APPROVE:
            approving.approve(vote.fix, seen=vote.seen, by=by, home=settings.home, config=config, now=now)
        else:
            approving.deny(vote.fix, by=by, home=settings.home, config=config, now=now)
    except HousecallError as error:
        aside = slack_blocks.text_message(redact(f"Your click did not count. {error}"))
        with suppress(HousecallError):
            asyncio.run(slack.call("chat.postEphemeral", aside | {"channel": vote.channel, "user": vote.user}))


def _where(settings: Settings, signers: Mapping[str, SlackSettings], click: _Click) -> list[SlackSettings]:
    """Channels of one app share its secret, and each has its own responders. The settings may give a name for an id."""
    with open_store(settings.home) as store:
        threads = {name: store.outbox.thread(name, click.incident) for name in signers}
    return [
        each
        for name, each in signers.items()
        if click.channel == each.channel
        or ((thread := threads[name]) and thread.handle.startswith(f"{click.channel} "))
    ]


def _carry_out(settings: Settings, signers: Mapping[str, SlackSettings], click: _Click, now: datetime) -> None:
    slack = Slack(next(iter(signers.values())))
    try:
        here = _where(settings, signers, click) if len(signers) > 1 else [slack.settings]
        slack = Slack(here[0]) if here else slack
        if not any("*" in each.responders or click.user in each.responders for each in here):
            with open_store(settings.home) as store:
                store.access.record(now, f"slack:{click.user}", "slack.refused", click.run)
            raise HousecallError(
                f"Only responders may do that. To become one, have {click.user} added to `responders`."
            )
        if click.action == CORRECT:
            view = slack_blocks.correction_form(f"{click.channel} {click.incident} {click.run}")
            asyncio.run(slack.call("views.open", {"trigger_id": click.trigger, "view": view}))
            return
        answer = _learn(settings, click, now)
    except HousecallError as error:
        answer = f"Nothing was changed. {error}" + f" You wrote: {click.note}" * bool(click.note)
    with suppress(HousecallError):  # the incident's own message shows the result too
        aside = {"channel": click.channel, "user": click.user}
        asyncio.run(slack.call("chat.postEphemeral", slack_blocks.text_message(redact(answer)) | aside))


def _learn(settings: Settings, click: _Click, now: datetime) -> str:
    from housecall.api import correcting  # Polars need not be loaded before Slack has its answer

    actor = f"slack:{click.user}"
    with open_store(settings.home) as store:
        if click.action == CONFIRM:
            learned = correcting.confirm(click.run, author=actor, home=settings.home)
        else:
            learned = correcting.correct(
                click.run, cause=click.cause, note=click.note, author=actor, home=settings.home
            )
        store.access.record(
            now, actor, "run.confirm" if click.action == CONFIRM else "run.correct", click.run, click.cause
        )
        pass_on(store, learned, now)
    waiting = "The edit waits in the console, under Skills." if learned.status == "proposed" else ""
    return " ".join(filter(None, ["Thank you.", learned.remembered, learned.edit, waiting]))
