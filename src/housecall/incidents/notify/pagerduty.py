"""PagerDuty's Events API v2: a change event, which wakes nobody, or else an alert of Housecall's own."""

from datetime import datetime, timedelta
from typing import Any

from housecall.core.notices import Bulletin, Kind
from housecall.core.phrases import clip
from housecall.incidents.notify.channel import Update, connected
from housecall.incidents.notify.settings import PagerDutySettings
from housecall.incidents.webhooks import OWN_TITLE

SUMMARY_LIMIT = 1024
MOST_SERVICES = 50
_SEVERITIES = ("critical", "error", "warning", "info")


class PagerDuty:
    pace = timedelta(seconds=0.5)  # about 120 calls a minute are allowed for one key

    def __init__(self, settings: PagerDutySettings) -> None:
        self.settings = settings

    async def update(self, update: Update, now: datetime) -> str:
        incident = update.incident
        key = f"housecall-{incident.id}"
        summary = f"{incident.title}. {update.answer}"
        if not self.settings.page:
            if update.news:
                await self._change(summary, _details(update), update.link, now)
        elif update.survivor.status == "resolved":  # a merge alone must not end a page
            if update.thread and not update.thread.ended_at:
                await self._send("/v2/enqueue", {"event_action": "resolve", "dedup_key": key})
        # Only news triggers: a trigger would page again someone who has resolved the alert in PagerDuty.
        elif update.news:
            payload = {
                # By this prefix, PagerDuty's webhook about the page is not taken for a new alert.
                "summary": clip(OWN_TITLE + summary, SUMMARY_LIMIT),
                "source": incident.component or next(iter(incident.services), "housecall"),
                "severity": incident.severity if incident.severity in _SEVERITIES else "error",
                "custom_details": _details(update),
            }
            event = {"event_action": "trigger", "dedup_key": key, "client": "Housecall", "payload": payload}
            await self._send("/v2/enqueue", event | _links(update.link))
        return key

    async def announce(self, key: str, kind: Kind, bulletin: Bulletin, link: str, now: datetime) -> None:
        await self._change(bulletin.title, {part.heading or "text": part.lines for part in bulletin.parts}, link, now)

    async def _change(self, summary: str, details: dict[str, Any], link: str, now: datetime) -> None:
        payload = {
            "summary": clip(summary, SUMMARY_LIMIT),
            "source": "Housecall",
            "timestamp": now.isoformat(timespec="seconds"),
            "custom_details": details,
        }
        await self._send("/v2/change/enqueue", {"payload": payload} | _links(link))

    async def _send(self, path: str, event: dict[str, Any]) -> None:
        async with connected(self.settings.url, secrets := set()) as http:
            secrets.add(key := self.settings.routing_key.reveal())
            await http.send(path, method="POST", body={"routing_key": key} | event)


def _details(update: Update) -> dict[str, Any]:
    incident = update.incident
    details: dict[str, Any] = {
        "incident": incident.id,
        "alerts": incident.alert_count,
        "services": incident.services[:MOST_SERVICES],
    }
    if incident.component and update.causes and incident.feedback != "corrected":
        first = update.causes[0]
        details |= {"evidence": [f"{each.source}: {each.detail}" for each in first.evidence], "next": first.next_steps}
    return details


def _links(link: str) -> dict[str, Any]:
    return {"links": [{"href": link, "text": "Open in Housecall"}]} if link else {}
