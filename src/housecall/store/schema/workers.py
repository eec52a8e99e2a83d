"""Workers with their heartbeats, and the schedules that they share. Times are UTC."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # its executor id in DBOS
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("release", sa.Text, nullable=False),
    sa.Column("process", sa.Text, nullable=False),  # by which another on its machine can tell that it has ended
    sa.Column("started_at", sa.DateTime, nullable=False),
    sa.Column("seen_at", sa.DateTime, nullable=False),  # by the database's clock
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("fired_at", sa.DateTime, nullable=False),  # its times up to this one have been dealt with
)
