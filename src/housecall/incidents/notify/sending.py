"""Send the letters of one subject to one channel."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from housecall.core.errors import StoreError
from housecall.core.incidents import Entry, Incident, NoSuchIncidentError
from housecall.core.notices import Bulletin, Letter, Thread
from housecall.core.redaction import redact_record
from housecall.core.report import Cause, Report
from housecall.incidents.notify import slack_fixes
from housecall.incidents.notify.channel import Channel, UndeliveredError, Update
from housecall.incidents.notify.pagerduty import PagerDuty
from housecall.incidents.notify.settings import ChannelSettings, PagerDutySettings, SlackSettings
from housecall.incidents.notify.slack import Slack
from housecall.incidents.notify.webhook import Webhook
from housecall.reports.story import offered
from housecall.store import Store

MOST_MERGES = 20  # in a chain from one incident to the one that stands for it now
UNTOLD = "untold"  # the handle of an incident that is other services' so far, and is watched in case it spreads


def channel_for(settings: ChannelSettings) -> Channel:
    if isinstance(settings, SlackSettings):
        return Slack(settings)
    return PagerDuty(settings) if isinstance(settings, PagerDutySettings) else Webhook(settings)


@dataclass(frozen=True)
class Sender:
    store: Store
    settings: ChannelSettings
    console: str  # its public address, if one is set

    async def send(self, letters: list[Letter], now: datetime) -> bool:
        """Whether the channel was told anything. Raises HousecallError, and then nothing is marked as sent."""
        first = letters[0]
        if first.kind == "incident":
            return await self._update(letters, now)
        if first.kind == "fix":
            return await self._fix(letters, now)
        bulletin = Bulletin.model_validate(json.loads(first.content))
        await channel_for(self.settings).announce(first.key, first.kind, bulletin, self._link(bulletin.page), now)
        self.store.outbox.sent(letters)
        return True

    async def _fix(self, letters: list[Letter], now: datetime) -> bool:
        if not isinstance(self.settings, SlackSettings):
            raise UndeliveredError("The channel is no longer Slack's.", for_good=True)
        link = self._link(f"/fixes/{letters[0].subject.removeprefix(slack_fixes.PREFIX)}")
        return await slack_fixes.tell(self.store, Slack(self.settings), letters, link, now)

    async def _update(self, letters: list[Letter], now: datetime) -> bool:
        """The incident is told as it stands, so a channel that was down hears no stale news."""
        first, outbox = letters[0], self.store.outbox
        incident, survivor = self._incidents(first.subject)
        thread = outbox.thread(first.channel, incident.id)
        entries = tuple(Entry.model_validate(json.loads(letter.content)) for letter in letters)
        news = tuple(entry.text for entry, letter in zip(entries, letters, strict=True) if letter.notifies)
        if untold := bool(thread and thread.handle == UNTOLD):
            thread = None
            if incident.status == "open" and not incident.noise:
                news = news or (entries[-1].text,)
        onward = []
        if incident.merged_into:
            # What was said of it, or was about to be, must go on in the survivor's thread.
            if (thread or news) and not outbox.thread(first.channel, survivor.id):
                handed = {"key": f"{letters[-1].key}>{survivor.id}", "subject": survivor.id, "notifies": True}
                onward.append(letters[-1].model_copy(update=handed | {"attempts": 0, "problem": ""}))
            news = ()
        elif not self.settings.wants([*incident.services, *filter(None, [incident.component])]) and not thread:
            untold, news = untold or bool(news), ()
        handle, tells = UNTOLD, bool(thread or news)
        if tells:
            link = self._link(f"/incidents/{survivor.id}")
            key = f"{incident.id}:{first.key}:{letters[-1].key}"
            update = Update(key, incident, survivor, self._causes(incident), entries, news, thread, link)
            handle = await channel_for(self.settings).update(update, now)
        if tells or untold:
            thread = Thread(
                channel=first.channel,
                incident_id=incident.id,
                follows=survivor.id,
                handle=handle,
                ended_at=now if survivor.status == "resolved" else None,
            )
        outbox.sent(letters, thread, onward)
        return tells

    def _incidents(self, incident_id: str) -> tuple[Incident, Incident]:
        try:
            incident = survivor = self.store.incidents.get(incident_id)
            for _ in range(MOST_MERGES):
                survivor = self.store.incidents.get(survivor.merged_into) if survivor.merged_into else survivor
        except NoSuchIncidentError:
            raise UndeliveredError("The incident has been deleted.", for_good=True) from None
        return redact_record(incident), survivor

    def _causes(self, incident: Incident) -> tuple[Cause, ...]:
        with suppress(StoreError):  # the run may have been deleted, and the incident repeats its answer
            if incident.run_id and isinstance(run := self.store.runs.get(incident.run_id), Report):
                first = [
                    each.model_copy(update={"next_steps": offered(run) + each.next_steps}) for each in run.causes[:1]
                ]
                return (*first, *run.causes[1:])
        return ()

    def _link(self, page: str) -> str:
        return self.console + page if self.console and page else ""
