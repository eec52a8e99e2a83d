"""Columns by which findings and gates are listed without parsing them."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_DAMAGED = (ValueError, LookupError, TypeError, AttributeError)  # such a row is left for its reader to report


def upgrade() -> None:
    title = sa.Column("title", sa.Text, nullable=False, server_default="")
    listing: list[sa.Column[Any]] = [
        sa.Column("shelf", sa.Text, nullable=False, server_default="open"),
        sa.Column("wakes_at", sa.DateTime),
        sa.Column("severity", sa.Integer, nullable=False, server_default="0"),
        sa.Column("due_at", sa.DateTime),
        sa.Column("component", sa.Text, nullable=False, server_default=""),
    ]
    op.add_column("runs", title)
    for column in listing:
        op.add_column("findings", column)
    op.create_index("ix_findings_listing", "findings", [*(each.name for each in listing), "id"])

    connection = op.get_bind()
    runs = sa.table("runs", *map(sa.column, ("id", "scene", "report", "title")))
    for name in connection.scalars(sa.select(runs.c.id).where(runs.c.scene == "gate")).all():
        with suppress(*_DAMAGED):
            event = json.loads(connection.scalar(sa.select(runs.c.report).where(runs.c.id == name)) or "")["event"]
            words = " ".join(filter(None, [event["service"], (event["release"] or {}).get("canary")]))
            connection.execute(runs.update().where(runs.c.id == name).values(title=_storable(words)))
    columns = (sa.column(each.name, each.type) for each in listing)
    findings = sa.table("findings", sa.column("id"), sa.column("record"), *columns)
    for name, record in connection.execute(sa.select(findings.c.id, findings.c.record)).all():
        with suppress(*_DAMAGED):
            connection.execute(findings.update().where(findings.c.id == name).values(_listing(json.loads(record))))


def _listing(tracked: dict[str, Any]) -> dict[str, object]:
    finding = tracked["finding"]
    status, noise = finding["status"], finding.get("verdict") == "noise"
    closed = tracked["closed_at"] or status == "closed"
    return {
        "shelf": "closed" if closed else "muted" if noise or status != "open" else "open",
        "wakes_at": _moment(finding["snoozed_until"]) if status == "snoozed" and not (closed or noise) else None,
        "severity": ("info", "warning", "critical").index(finding["severity"]),
        "due_at": _moment((finding["due"] or {}).get("at")),
        "component": _storable(finding["component"]),
    }


def _moment(stamp: str | None) -> datetime | None:
    return datetime.fromisoformat(stamp).astimezone(UTC).replace(tzinfo=None) if stamp else None


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
