"""Corrections, remembered cases and lessons."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

corrections = sa.Table(
    "corrections",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("run_id", sa.Text, nullable=False, index=True),  # no foreign key: a case outlives its run
    sa.Column("finding", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("no_action", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.DateTime, nullable=False),  # UTC
    sa.Column("record", sa.Text, nullable=False),  # JSON, with its own `version`
    sa.Column("outline", sa.Text),  # the same; for a diagnosis
)

cases = sa.Table(
    "cases",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("snapshot", sa.Text),  # JSON, with its own `version`: a diagnosis's facts, to replay it quickly
    sa.Column("report", sa.Text, nullable=False),
    sa.Column("archive", sa.LargeBinary),
)

lessons = sa.Table(
    "lessons",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("record", sa.Text, nullable=False),  # JSON, with its own `version`
)
