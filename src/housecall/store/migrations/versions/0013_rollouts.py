"""Releases that a controller asks about."""

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    pass
