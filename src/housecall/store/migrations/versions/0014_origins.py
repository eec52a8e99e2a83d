"""Tell the service's own runs and changes from people's, which retention leaves alone."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    for table in ("runs", "changes"):
        op.add_column(table, sa.Column("by_service", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_runs_by_service", "runs", ["by_service", "created_at"])
