"""Fixes: plans being carried out."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

fixes = sa.Table(
    "fixes",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),  # UTC
    sa.Column("record", sa.Text, nullable=False),  # JSON
)
