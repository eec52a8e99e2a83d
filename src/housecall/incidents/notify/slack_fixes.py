"""A fix that waits for an approval, in Slack. Its message follows the stored fix, so no runner need know of Slack."""

from datetime import datetime
from typing import Any

from housecall.api.approving import answer
from housecall.core.approvals import Decision, seen
from housecall.core.fixes import ENDED, Change, Fix
from housecall.core.incidents import NoSuchIncidentError
from housecall.core.notices import Letter, Thread
from housecall.core.redaction import redact_record
from housecall.guard.wording import decided, particulars
from housecall.incidents.notify import slack_blocks
from housecall.incidents.notify.settings import SlackSettings
from housecall.incidents.notify.slack import Slack
from housecall.store import Store

PREFIX = "fix:"  # of its subject in the outbox, where it stands among incidents
MOST_WAITING = 100
_TITLES = {
    "waiting": "Approval needed",
    "planned": "Planned",
    "running": "Fixing",
    "verifying": "Done, and being verified",
    "succeeded": "Fixed",
    "unverified": "Done, but not verified",
    "stopped": "Stopped",
}


def follow(store: Store, channel: str, settings: SlackSettings, now: datetime) -> None:
    """Queue a letter for each fix that has moved on since the channel last heard of it."""
    threads = {each.incident_id: each for each in store.outbox.open_threads(channel, PREFIX)}
    fixes = {fix.id: fix for fix in store.fixes.latest(MOST_WAITING, statuses=["waiting"])}
    for subject in threads:
        if fix := store.fixes.get(subject.removeprefix(PREFIX)):
            fixes[fix.id] = fix
    letters = []
    for fix in fixes.values():
        subject, key = PREFIX + fix.id, _stage(store, fix, now)
        thread = threads.get(subject)
        if thread.follows != key if thread else _is_wanted(store, channel, settings, fix):
            letters.append(Letter(channel=channel, key=key, subject=subject, kind="fix", created_at=now, content="{}"))
    if letters:
        store.outbox.add(letters)


async def tell(store: Store, slack: Slack, letters: list[Letter], link: str, now: datetime) -> bool:
    """The fix is told as it stands. Each new question is a new message, since an edit notifies nobody."""
    channel, subject = letters[0].channel, letters[0].subject
    thread, fix = store.outbox.thread(channel, subject), store.fixes.get(subject.removeprefix(PREFIX))
    asking = fix is not None and _asks(store, fix, now)
    if fix is None or not (thread or asking):
        store.outbox.sent(letters)
        return False
    stage, decisions = _stage(store, fix, now), store.guard.decisions(fix.id)
    place, _, shown = thread.handle.rpartition(" ") if thread else ("", "", "")
    message = _message(fix, decisions, link, asking=asking, buttons=bool(slack.settings.signing_secret))
    if asking and shown != seen(fix.awaiting):
        if place:
            await slack.replace(place, slack_blocks.text_message(_superseded(fix, decisions, shown)))
        place, shown = await slack.post(message, _incident_thread(store, channel, fix)), seen(fix.awaiting)
    else:
        await slack.replace(place, message)
    ended_at = now if fix.status in ENDED else None
    handle = f"{place} {shown}"
    store.outbox.sent(
        letters, Thread(channel=channel, incident_id=subject, follows=stage, handle=handle, ended_at=ended_at)
    )
    return True


def _asks(store: Store, fix: Fix, now: datetime) -> bool:
    return fix.status == "waiting" and answer(store, fix, now) is None


def _stage(store: Store, fix: Fix, now: datetime) -> str:
    decisions = len(store.guard.decisions(fix.id))
    return f"{PREFIX}{fix.id}:{fix.status}:{seen(fix.awaiting)}:{decisions}:{_asks(store, fix, now)}"


def _is_wanted(store: Store, channel: str, settings: SlackSettings, fix: Fix) -> bool:
    if not settings.services or _incident_thread(store, channel, fix):
        return True
    try:
        return bool(fix.incident_id) and settings.wants(store.incidents.get(fix.incident_id).services)
    except NoSuchIncidentError:
        return False


def _incident_thread(store: Store, channel: str, fix: Fix) -> str:
    thread = store.outbox.thread(channel, fix.incident_id) if fix.incident_id else None
    return thread.handle if thread and " " in thread.handle else ""


def _message(fix: Fix, decisions: list[Decision], link: str, *, asking: bool, buttons: bool) -> dict[str, Any]:
    fix = redact_record(fix).model_copy(update={"awaiting": fix.awaiting})
    changes = fix.awaiting or next((each.changes for each in reversed(decisions) if each.changes), ())
    title = _TITLES[fix.status]
    if fix.status == "waiting" and not asking:
        title = decisions[-1].verdict.capitalize()
    words = [decided(each) for each in decisions[-3:]]
    if asking:
        words += [f"At the command line: housecall approve {fix.id}"]
    elif fix.status != "waiting":
        words += [fix.reason, fix.verification.detail if fix.verification else ""]
    return slack_blocks.fix_message(
        f"{title}: {fix.task}",
        [_text(redact_record(each)) for each in changes],
        "\n".join(dict.fromkeys(filter(None, words))),
        f"fix {fix.id}" + f" · asked for by {fix.asked_by}" * bool(fix.asked_by),
        f"{fix.id} {seen(fix.awaiting)}" if asking and buttons else "",
        link,
    )


def _text(change: Change) -> str:
    return "\n".join([change.summary, *(f"{label}: {text}" for label, text in particulars(change))])


def _superseded(fix: Fix, decisions: list[Decision], shown: str) -> str:
    given = [each for each in decisions if seen(each.changes) == shown][:1]
    lines = [line for each in given for line in (*(change.summary for change in each.changes), decided(each))]
    return "\n".join([*lines, f"Fix {fix.id} has asked again, in a later message."])
