"""Checks that a webhook was signed with the shared secret. Each raises 401 if it was not."""

import hmac
from collections.abc import Mapping
from datetime import datetime

from fastapi import HTTPException

from housecall.core.config import Secret
from housecall.core.errors import SourceError
from housecall.core.serving import GrafanaSigning, PagerDutySigning

OLDEST_SECONDS = 300  # of a signed timestamp


def check_grafana(signing: GrafanaSigning, headers: Mapping[str, str], body: bytes, now: datetime) -> None:
    if name := signing.timestamp_header:
        stamp = headers.get(name, "")
        if not (stamp.isdecimal() and len(stamp) < 12 and abs(now.timestamp() - int(stamp)) <= OLDEST_SECONDS):
            raise HTTPException(401, f"The header {name} is missing, or over five minutes from this server's clock.")
        body = f"{stamp}:".encode() + body
    if not _same(headers.get("X-Grafana-Alerting-Signature", ""), _signature(signing.secret, body)):
        raise HTTPException(401, "X-Grafana-Alerting-Signature is missing, or was not made with the same secret.")


def check_pagerduty(signing: PagerDutySigning, headers: Mapping[str, str], body: bytes) -> None:
    """While a secret is being rotated, there is a signature for each."""
    expected = f"v1={_signature(signing.secret, body)}"
    if not any(_same(given, expected) for given in headers.get("X-PagerDuty-Signature", "").split(",")):
        raise HTTPException(401, "X-PagerDuty-Signature is missing, or was not made with the same secret.")


def _signature(secret: Secret, message: bytes) -> str:
    try:
        key = secret.reveal()
    except SourceError:  # its words name a file or a variable, and the sender is not known yet
        key = ""
    if not key:
        raise HTTPException(503, "The signing secret under `server:` in the configuration cannot be read.")
    return hmac.digest(key.encode(), message, "sha256").hex()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.strip().lower().encode(), expected.encode())
