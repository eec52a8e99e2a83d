"""Keep corrections, the cases that they are about, and lessons."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "corrections",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("finding", sa.Text, nullable=False),
        sa.Column("scene", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("no_action", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("outline", sa.Text),
        sa.PrimaryKeyConstraint("number", name="pk_corrections"),
        sa.UniqueConstraint("id", name="uq_corrections_id"),
    )
    op.create_index("ix_corrections_run_id", "corrections", ["run_id"])
    op.create_table(
        "cases",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("snapshot", sa.Text),
        sa.Column("report", sa.Text, nullable=False),
        sa.Column("archive", sa.LargeBinary),
        sa.PrimaryKeyConstraint("run_id", name="pk_cases"),
    )
    op.create_table(
        "lessons",
        sa.Column("number", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_lessons"),
    )
