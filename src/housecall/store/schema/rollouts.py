"""Releases that a controller asks about."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

rollouts = sa.Table(
    "rollouts",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # a digest of what is rolled out; a new revision replaces the old
    sa.Column("asked_at", sa.DateTime, nullable=False),  # UTC
    sa.Column("record", sa.Text, nullable=False),  # JSON
)
