"""Any receiver of JSON, signed as the Standard Webhooks specification says."""

import base64
import hashlib
import hmac
import json
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from housecall.core.notices import Bulletin, Kind
from housecall.incidents.notify.channel import UndeliveredError, Update, connected
from housecall.incidents.notify.settings import WebhookSettings
from housecall.net.settings import web_address

VERSION = 1
ENCODED = "whsec_"


class Webhook:
    pace = timedelta(0)

    def __init__(self, settings: WebhookSettings) -> None:
        self.settings = settings

    async def update(self, update: Update, now: datetime) -> str:
        data = {
            "notifies": bool(update.news),
            "incident": update.incident.model_dump(mode="json"),
            "entries": [entry.model_dump(mode="json") for entry in update.entries],
            "causes": [cause.model_dump(mode="json") for cause in update.causes],
            "text": f"{update.incident.title}. {update.answer}",
        }
        await self._send(update.id, "incident", data, update.link, now)
        return ""

    async def announce(self, key: str, kind: Kind, bulletin: Bulletin, link: str, now: datetime) -> None:
        await self._send(key, kind, bulletin.model_dump(mode="json", exclude={"page"}), link, now)

    async def _send(self, key: str, kind: Kind, data: dict[str, Any], link: str, now: datetime) -> None:
        url, secret = self.settings.url.reveal(), self.settings.secret.reveal()
        origin, path = _split(url)
        body = json.dumps({"version": VERSION, "type": kind, "data": data | {"link": link}}).encode()
        name, sent_at = f"msg_{hashlib.sha256(key.encode()).hexdigest()[:24]}", str(int(now.timestamp()))
        headers = {
            "Content-Type": "application/json",
            "webhook-id": name,
            "webhook-timestamp": sent_at,
            "webhook-signature": sign(secret, name, sent_at, body),
        }
        hidden = {secret, path, *path.replace("?", "/").replace("=", "/").replace("&", "/").split("/")}
        async with connected(origin, hidden, headers=self.settings.headers, ca_file=self.settings.ca_file) as http:
            await http.send(path, method="POST", content=body, headers=headers)


def sign(secret: str, name: str, sent_at: str, body: bytes) -> str:
    try:
        key = base64.b64decode(secret.removeprefix(ENCODED) + "==") if secret.startswith(ENCODED) else secret.encode()
    except ValueError:
        raise UndeliveredError(f"After {ENCODED}, `secret` must be base64.") from None
    if not key:
        raise UndeliveredError("`secret` is empty.")
    return "v1," + base64.b64encode(hmac.digest(key, f"{name}.{sent_at}.".encode() + body, "sha256")).decode()


def _split(url: str) -> tuple[str, str]:
    """Only the first part is ever shown."""
    try:
        parts = urlsplit(url.strip())
        origin = web_address(f"{parts.scheme}://{parts.netloc}")
    except ValueError:
        raise UndeliveredError(
            "`url` must be a web address with no user or password; give those in `headers`."
        ) from None
    return origin, (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
