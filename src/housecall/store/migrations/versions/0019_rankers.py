"""Keep the memory's outcomes and trained rankers."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_table(
        "memory_receipts",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("space", sa.Text, nullable=False),
        sa.Column("issued_at", sa.DateTime, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("producer", sa.Text, nullable=False),
        sa.Column("consumer", sa.Text, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("utility", sa.Double),
        sa.Column("layout", sa.Integer, nullable=False),
        sa.Column("features", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_memory_receipts"),
    )
    for name, which in (("open", sa.text("utility IS NULL")), ("settled", sa.text("utility IS NOT NULL"))):
        op.create_index(
            f"ix_memory_receipts_{name}",
            "memory_receipts",
            ["space", "issued_at"],
            sqlite_where=which,
            postgresql_where=which,
        )
    op.create_table(
        "memory_standings",
        sa.Column("space", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("reports", sa.Integer, nullable=False),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("total", sa.Double, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("space", "role", "name", name="pk_memory_standings"),
    )
    op.create_table(
        "memory_rankers",
        sa.Column("space", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("trained_at", sa.DateTime, nullable=False),
        sa.Column("weights", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("space", "version", name="pk_memory_rankers"),
    )
