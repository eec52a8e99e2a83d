"""Notifications on their way out."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),  # what is queued twice is sent once
    sa.Column("subject", sa.Text, nullable=False),  # the letters of one subject are sent as one
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("notifies", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),  # UTC
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("problem", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),  # JSON: a journal entry or a bulletin
    sa.UniqueConstraint("channel", "key"),
)

outbox_channels = sa.Table(
    "outbox_channels",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("cursor", sa.Integer, nullable=False),  # the last journal entry that was queued
    sa.Column("ready_at", sa.DateTime, nullable=False),  # until then a worker holds it, or it rests
    sa.Column("failures", sa.Integer, nullable=False),  # in a row
)

outbox_threads = sa.Table(
    "outbox_threads",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("incident_id", sa.Text, primary_key=True),
    sa.Column("follows", sa.Text, nullable=False, index=True),  # itself, or the incident that it was merged into
    sa.Column("handle", sa.Text, nullable=False),  # how the channel knows it
    sa.Column("ended_at", sa.DateTime),  # UTC; when it was told of the resolution
)
