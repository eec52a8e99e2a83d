"""Keep approvals, locks and what was changed."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "guard_decisions",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("fix_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_guard_decisions"),
    )
    op.create_table(
        "guard_sendings",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("fix_id", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("held_until", sa.DateTime, nullable=False),
        sa.Column("unsettled", sa.Boolean, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_guard_sendings"),
    )
    op.create_table(
        "guard_screenshots",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("png", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_guard_screenshots"),
    )
    op.create_table(
        "guard_stops",
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("scope", name="pk_guard_stops"),
    )
    for table, columns in (
        ("guard_decisions", ("fix_id", "created_at")),
        ("guard_sendings", ("fix_id", "started_at", "held_until", "unsettled")),
        ("guard_screenshots", ("created_at",)),
    ):
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
