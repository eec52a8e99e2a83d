"""Questions about runs, and their answers."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

exchanges = sa.Table(
    "exchanges",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("record", sa.Text, nullable=False),  # JSON, with its own `version`
)
