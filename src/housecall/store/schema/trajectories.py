"""The runs that agents share."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

memory_spaces = sa.Table(
    "memory_spaces",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    # New at each change, so that one read tells a worker whether its index is current. A counter would repeat
    # itself after a restore.
    sa.Column("stamp", sa.Text, nullable=False),
)

memory_runs = sa.Table(
    "memory_runs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),  # of the task, the outcome and the steps
    sa.Column("success", sa.Boolean, nullable=False),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.UniqueConstraint("space", "digest"),
    sqlite_autoincrement=True,  # indexes and receipts hold numbers, so none may be used again
)


def _run() -> sa.ForeignKey:
    return sa.ForeignKey("memory_runs.number", ondelete="CASCADE")


memory_steps = sa.Table(
    "memory_steps",
    metadata,
    sa.Column("run", sa.Integer, _run(), primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("observation", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
)

memory_sources = sa.Table(
    "memory_sources",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("producer", sa.Text, nullable=False),
    sa.Column("run", sa.Integer, _run(), nullable=False, index=True),
    sa.Column("added_at", sa.DateTime, nullable=False, index=True),
    sa.UniqueConstraint("space", "id", "producer"),
)

# Kept here, not only in the index, because they are slow to make and every worker needs the same ones.
memory_vectors = sa.Table(
    "memory_vectors",
    metadata,
    sa.Column("run", sa.Integer, _run(), primary_key=True, autoincrement=False),
    sa.Column("embedder", sa.Text, primary_key=True),
    sa.Column("vectors", sa.LargeBinary, nullable=False),  # rows of int8: the task, each observation, each action
)
