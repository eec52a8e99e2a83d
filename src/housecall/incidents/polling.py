"""Ask Alertmanager what still fires. An alert that ends while it is silenced sends no notice of its end."""

import asyncio
from datetime import datetime, timedelta

from pydantic import BaseModel, TypeAdapter, ValidationError

from housecall.api.running import start
from housecall.core.config import Settings
from housecall.core.errors import SourceError
from housecall.core.records import Record
from housecall.core.redaction import distinctive, redact
from housecall.incidents.settings import AlertmanagerSettings, IncidentSettings
from housecall.net.client import Http
from housecall.store import Store

# Alertmanager forgets its alerts when it restarts, and has them again only when Prometheus next sends them.
MISSING_FOR = timedelta(minutes=5)


class Polled(Record):
    ended: int = 0
    problems: tuple[str, ...] = ()  # one for each Alertmanager that gave no usable answer


class _Status(BaseModel):
    state: str  # active, suppressed (silenced, inhibited or muted) or unprocessed


class _Listed(BaseModel):
    fingerprint: str
    status: _Status


def poll_alertmanagers(store: Store, settings: Settings, now: datetime) -> Polled:
    """End the alerts that their own Alertmanager has stopped listing. A failed poll ends none."""
    servers = IncidentSettings.of(settings).alertmanagers
    if not servers:
        return Polled()

    async def ask_all() -> list[dict[str, bool] | str]:
        return await asyncio.gather(*map(_ask, servers))

    answers = list(zip(servers, start(ask_all()).result(), strict=True))
    ended = 0
    for origin in {origin for server in servers for origin in _origins(server)}:
        # Replicas may share an address and differ for a while, so an alert has ended only if all of them say so.
        theirs = [answer for server, answer in answers if origin in _origins(server)]
        lists = [answer for answer in theirs if isinstance(answer, dict)]
        if len(lists) == len(theirs):
            ended += store.incidents.firing.compare(
                {fingerprint: silenced for listed in lists for fingerprint, silenced in listed.items()},
                origin=origin,
                missing_before=now - MISSING_FOR,
                why="Alertmanager no longer lists it.",
                now=now,
            )
    return Polled(ended=ended, problems=tuple(answer for _, answer in answers if isinstance(answer, str)))


def _origins(server: AlertmanagerSettings) -> set[str]:
    return {url.rstrip("/") for url in (server.url, server.ui_url, *server.external_urls) if url}


async def _ask(server: AlertmanagerSettings) -> dict[str, bool] | str:
    """Each alert's fingerprint, and whether it is silenced; or else what went wrong."""
    http = Http(server)
    try:
        answer = await http.json("/api/v2/alerts", {"active": "true", "silenced": "true", "inhibited": "true"})
        listed = TypeAdapter(list[_Listed]).validate_python(answer)
    except SourceError as error:
        return redact(str(error), distinctive(http.secrets))
    except ValidationError:
        return f"{server.url} did not answer with Alertmanager's list of alerts. Check the address."
    finally:
        await http.close()
    return {alert.fingerprint: alert.status.state == "suppressed" for alert in listed}
