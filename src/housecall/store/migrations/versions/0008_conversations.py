"""Keep questions about runs, and their answers."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "exchanges",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_exchanges"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_exchanges_run_id", ondelete="CASCADE"),
    )
    op.create_index("ix_exchanges_run_id", "exchanges", ["run_id"])
