"""Log every call to a model."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "model_calls",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("allowance", sa.Text, nullable=False),
        sa.Column("reuse", sa.Text),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("local", sa.Boolean, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("input_tokens", sa.Integer, nullable=False),
        sa.Column("output_tokens", sa.Integer, nullable=False),
        sa.Column("dollars", sa.Double, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("problem", sa.Text, nullable=False),
        sa.Column("sent", sa.Text, nullable=False),
        sa.Column("received", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_model_calls"),
        sa.UniqueConstraint("id", name="uq_model_calls_id"),
    )
    for column in ("time", "run_id", "allowance", "reuse"):
        op.create_index(f"ix_model_calls_{column}", "model_calls", [column])
