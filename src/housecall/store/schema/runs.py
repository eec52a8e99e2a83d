"""Runs with their bundles, reported changes, and findings."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),  # the order of arrival, which no change of the clock upsets
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),  # UTC; SQLite would drop an offset
    # These four repeat parts of the report, so that a listing need not parse it.
    sa.Column("bundle", sa.Text, nullable=False),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("component", sa.Text),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("report", sa.Text, nullable=False),  # JSON, with its own `version`
    sa.Column("by_service", sa.Boolean, nullable=False, server_default=sa.false()),  # and so it expires
    sa.Column("title", sa.Text, nullable=False, server_default=""),  # of a gate: the release that it judged
    sa.Index("ix_runs_scene", "scene", "number"),
    sa.Index("ix_runs_by_service", "by_service", "created_at"),
)

bundles = sa.Table(
    "bundles",
    metadata,
    sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("archive", sa.LargeBinary, nullable=False),  # a zip of what the run read
)

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("time", sa.DateTime, nullable=False, index=True),  # UTC
    sa.Column("service", sa.Text, nullable=False),
    sa.Column("namespace", sa.Text),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("by_service", sa.Boolean, nullable=False, server_default=sa.false()),  # it came by webhook
)

findings = sa.Table(
    "findings",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, nullable=False, index=True),
    sa.Column("record", sa.Text, nullable=False),  # JSON
    # These repeat parts of the record, so that a listing parses only the findings that it shows.
    sa.Column("shelf", sa.Text, nullable=False, server_default="open"),
    sa.Column("wakes_at", sa.DateTime),  # UTC; when a muted one is open again
    sa.Column("severity", sa.Integer, nullable=False, server_default="0"),
    sa.Column("due_at", sa.DateTime),  # UTC
    sa.Column("component", sa.Text, nullable=False, server_default=""),
    sa.Index("ix_findings_listing", "shelf", "wakes_at", "severity", "due_at", "component", "id"),
)
