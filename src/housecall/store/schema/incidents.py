"""Alerts, incidents and their journal. Times are UTC."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

episodes = sa.Table(
    "episodes",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("series", sa.Text, nullable=False),  # the same for each episode of one alert
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("started_at", sa.DateTime, nullable=False),
    sa.Column("ended_at", sa.DateTime),
    sa.Column("received_at", sa.DateTime, nullable=False),
    sa.Column("heard_at", sa.DateTime, nullable=False),  # when its source last said that it fires
    sa.Column("service", sa.Text),
    sa.Column("namespace", sa.Text),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("incident_id", sa.Text),
    sa.Column("merged_from", sa.Text),  # the incident that it was in before its first merge
    sa.Column("joined_because", sa.Text, nullable=False),
    sa.Column("ended_because", sa.Text, nullable=False),
    sa.Column("revives_at", sa.DateTime),  # its end was presumed: a firing notice after this undoes it
    sa.Column("counted", sa.Text),  # the status that its incident's counts include
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("missing_since", sa.DateTime),  # from the answers of its Alertmanager
    sa.Column("silenced", sa.Boolean, nullable=False),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("link", sa.Text, nullable=False),
    sa.Column("labels", sa.Text, nullable=False),  # JSON
    sa.Column("annotations", sa.Text, nullable=False),  # JSON
    sa.Index("ix_episodes_series", "series", "started_at"),
    sa.Index("ix_episodes_heard_at", "status", "heard_at"),
    # Each gives a listing both its order and its total, without a visit to the table.
    sa.Index("ix_episodes_number", "number"),
    sa.Index("ix_episodes_status", "status", "number"),
    sa.Index("ix_episodes_incident_id", "incident_id", "number", "status"),
    sa.Index("ix_episodes_name", "name", "number", "status"),
    sa.Index("ix_episodes_service", "service", "number", "status", "name"),
)

# The episodes that are new or have changed since triage last saw them.
untriaged = sa.Table(
    "untriaged",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("episode_id", sa.Text, nullable=False),
)

incidents = sa.Table(
    "incidents",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),  # open, resolved or merged
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("services", sa.Text, nullable=False),  # JSON
    sa.Column("component", sa.Text),
    sa.Column("noise", sa.Text, nullable=False),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("cluster", sa.Text, nullable=False),
    sa.Column("opened_at", sa.DateTime, nullable=False),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),
    sa.Column("updated_at", sa.DateTime, nullable=False),
    sa.Column("resolved_at", sa.DateTime, index=True),
    sa.Column("alert_count", sa.Integer, nullable=False),
    sa.Column("firing_count", sa.Integer, nullable=False),
    sa.Column("merged_into", sa.Text, index=True),
    sa.Column("run_id", sa.Text, index=True),
    sa.Column("diagnosed_at", sa.DateTime),
    sa.Column("first_diagnosed_at", sa.DateTime),
    sa.Column("verdict", sa.Text),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("problem", sa.Text, nullable=False),
    sa.Column("feedback", sa.Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("due_at", sa.DateTime, index=True),
    sa.Column("announce_at", sa.DateTime, index=True),
    sa.Column("words", sa.Text, nullable=False),  # what a search looks in, in lower case
    sa.Column("memory", sa.Text, nullable=False),  # JSON, with its own `version`
    sa.Index("ix_incidents_status", "status", "opened_at", "id", "words"),
    sa.Index("ix_incidents_updated_at", "status", "updated_at"),
)

journal = sa.Table(
    "journal",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("incident_id", sa.Text, nullable=False, index=True),
    sa.Column("time", sa.DateTime, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("other_id", sa.Text),
    sa.Column("notifies", sa.Boolean, nullable=False),
    sa.Index("ix_journal_kind", "kind", "time"),
    sqlite_autoincrement=True,  # readers keep a cursor, so no number may be used again after retention
)

# Counts by day, which outlive what they count.
tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("amount", sa.Integer, nullable=False),
)

call_graphs = sa.Table(
    "call_graphs",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("created_at", sa.DateTime, nullable=False, index=True),
    sa.Column("edges", sa.Text, nullable=False),  # JSON: pairs of caller and callee
)
