"""Fixes: plans being carried out."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

fixes = sa.Table(
    "fixes",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("incident_id", sa.Text, nullable=False, index=True),
    sa.Column("undoes", sa.Text, nullable=False, index=True),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),  # UTC
    sa.Column("runner", sa.Text, nullable=False),  # the one worker that may save it; empty while it rests
    sa.Column("cancelled_by", sa.Text, nullable=False),
    # Which configuration its devices' names belong to.
    sa.Column("config", sa.Text, nullable=False),
    sa.Column("devices", sa.Text, nullable=False),  # a digest
    sa.Column("record", sa.Text, nullable=False),  # JSON
)
