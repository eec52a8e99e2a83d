"""Bind a token to spaces of the memory."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("spaces", sa.Text, nullable=False, server_default="default"))
