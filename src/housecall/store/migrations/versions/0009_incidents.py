"""Alerts, incidents and their journal."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "episodes",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("series", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("received_at", sa.DateTime, nullable=False),
        sa.Column("heard_at", sa.DateTime, nullable=False),
        sa.Column("service", sa.Text),
        sa.Column("namespace", sa.Text),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("incident_id", sa.Text),
        sa.Column("merged_from", sa.Text),
        sa.Column("joined_because", sa.Text, nullable=False),
        sa.Column("ended_because", sa.Text, nullable=False),
        sa.Column("revives_at", sa.DateTime),
        sa.Column("counted", sa.Text),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("missing_since", sa.DateTime),
        sa.Column("silenced", sa.Boolean, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("link", sa.Text, nullable=False),
        sa.Column("labels", sa.Text, nullable=False),
        sa.Column("annotations", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_episodes"),
        sa.UniqueConstraint("id", name="uq_episodes_id"),
    )
    op.create_index("ix_episodes_heard_at", "episodes", ["status", "heard_at"])
    op.create_index("ix_episodes_incident_id", "episodes", ["incident_id", "number", "status"])
    op.create_index("ix_episodes_name", "episodes", ["name", "number", "status"])
    op.create_index("ix_episodes_number", "episodes", ["number"])
    op.create_index("ix_episodes_series", "episodes", ["series", "started_at"])
    op.create_index("ix_episodes_service", "episodes", ["service", "number", "status", "name"])
    op.create_index("ix_episodes_status", "episodes", ["status", "number"])
    op.create_table(
        "untriaged",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("episode_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_untriaged"),
    )
    op.create_table(
        "incidents",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("services", sa.Text, nullable=False),
        sa.Column("component", sa.Text),
        sa.Column("noise", sa.Text, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("cluster", sa.Text, nullable=False),
        sa.Column("opened_at", sa.DateTime, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("resolved_at", sa.DateTime),
        sa.Column("alert_count", sa.Integer, nullable=False),
        sa.Column("firing_count", sa.Integer, nullable=False),
        sa.Column("merged_into", sa.Text),
        sa.Column("run_id", sa.Text),
        sa.Column("diagnosed_at", sa.DateTime),
        sa.Column("first_diagnosed_at", sa.DateTime),
        sa.Column("verdict", sa.Text),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("problem", sa.Text, nullable=False),
        sa.Column("feedback", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime),
        sa.Column("announce_at", sa.DateTime),
        sa.Column("words", sa.Text, nullable=False),
        sa.Column("memory", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_incidents"),
    )
    op.create_index("ix_incidents_announce_at", "incidents", ["announce_at"])
    op.create_index("ix_incidents_created_at", "incidents", ["created_at"])
    op.create_index("ix_incidents_due_at", "incidents", ["due_at"])
    op.create_index("ix_incidents_merged_into", "incidents", ["merged_into"])
    op.create_index("ix_incidents_resolved_at", "incidents", ["resolved_at"])
    op.create_index("ix_incidents_run_id", "incidents", ["run_id"])
    op.create_index("ix_incidents_status", "incidents", ["status", "opened_at", "id", "words"])
    op.create_index("ix_incidents_updated_at", "incidents", ["status", "updated_at"])
    op.create_table(
        "journal",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("incident_id", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("other_id", sa.Text),
        sa.Column("notifies", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_journal"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_journal_incident_id", "journal", ["incident_id"])
    op.create_index("ix_journal_kind", "journal", ["kind", "time"])
    op.create_table(
        "tallies",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("amount", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("kind", "day", "name", name="pk_tallies"),
    )
    op.create_table(
        "call_graphs",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("edges", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("run_id", name="pk_call_graphs"),
    )
    op.create_index("ix_call_graphs_created_at", "call_graphs", ["created_at"])
