"""Approvals, locks and what was changed. Times are UTC, and each record is JSON."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

decisions = sa.Table(
    "guard_decisions",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("fix_id", sa.Text, nullable=False, index=True),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),
    sa.Column("record", sa.Text, nullable=False),
)

sendings = sa.Table(
    "guard_sendings",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("fix_id", sa.Text, nullable=False, index=True),
    sa.Column("started_at", sa.DateTime, nullable=False, index=True),
    sa.Column("held_until", sa.DateTime, nullable=False, index=True),
    sa.Column("unsettled", sa.Boolean, nullable=False, index=True),
    sa.Column("record", sa.Text, nullable=False),
)

screenshots = sa.Table(
    "guard_screenshots",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),
    sa.Column("png", sa.LargeBinary, nullable=False),
)

stops = sa.Table(  # one row while the switch is on
    "guard_stops",
    metadata,
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),
)
