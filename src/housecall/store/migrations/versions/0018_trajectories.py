"""Keep the runs that agents share."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "memory_spaces",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_memory_spaces"),
    )
    op.create_table(
        "memory_runs",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("space", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("success", sa.Boolean, nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_memory_runs"),
        sa.UniqueConstraint("space", "digest", name="uq_memory_runs_space"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_steps",
        sa.Column("run", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("position", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("observation", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("run", "position", name="pk_memory_steps"),
        _of_run("memory_steps"),
    )
    op.create_table(
        "memory_sources",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("space", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("producer", sa.Text, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("added_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_memory_sources"),
        sa.UniqueConstraint("space", "id", "producer", name="uq_memory_sources_space"),
        _of_run("memory_sources"),
    )
    op.create_index("ix_memory_sources_run", "memory_sources", ["run"])
    op.create_index("ix_memory_sources_added_at", "memory_sources", ["added_at"])
    op.create_table(
        "memory_vectors",
        sa.Column("run", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("embedder", sa.Text, nullable=False),
        sa.Column("vectors", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("run", "embedder", name="pk_memory_vectors"),
        _of_run("memory_vectors"),
    )


def _of_run(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["run"], ["memory_runs.number"], name=f"fk_{table}_run", ondelete="CASCADE")
