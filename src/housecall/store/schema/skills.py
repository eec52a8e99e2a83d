"""Versions of Skills, proposed edits, and what each Skill last found."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

skill_versions = sa.Table(
    "skill_versions",
    metadata,
    sa.Column("skill", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("record", sa.Text, nullable=False),  # JSON, with its own `version`
)

skill_proposals = sa.Table(
    "skill_proposals",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("skill", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("topic", sa.Text, nullable=False, index=True),
    sa.Column("created_at", sa.DateTime, nullable=False),  # UTC
    sa.Column("record", sa.Text, nullable=False),  # JSON, with its own `version`
)

skill_sightings = sa.Table(
    "skill_sightings",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # a Skill, and the part of the estate that it looked at
    sa.Column("seen_at", sa.DateTime, nullable=False),  # UTC
    sa.Column("record", sa.Text, nullable=False),  # JSON, with its own `version`
)
