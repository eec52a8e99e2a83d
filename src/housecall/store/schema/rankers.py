"""The memory's outcomes and trained rankers."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

# A hit that was given out, and what came of it. It holds no text of the task or the run.
memory_receipts = sa.Table(
    "memory_receipts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("issued_at", sa.DateTime, nullable=False),
    sa.Column("task", sa.Text, nullable=False),  # a digest
    sa.Column("run", sa.Integer, nullable=False),  # no foreign key: the lesson outlasts the run
    sa.Column("producer", sa.Text, nullable=False),
    sa.Column("consumer", sa.Text, nullable=False),
    sa.Column("branch", sa.Text, nullable=False),  # shared by chunks tried from one point; empty for a search
    sa.Column("utility", sa.Double),  # from -1 to 1, once it is known
    sa.Column("layout", sa.Integer, nullable=False),  # the version of the features
    sa.Column("features", sa.LargeBinary, nullable=False),  # little-endian float32
)
for _name, _which in (
    ("open", memory_receipts.c.utility.is_(None)),
    ("settled", memory_receipts.c.utility.is_not(None)),
):
    sa.Index(
        f"ix_memory_receipts_{_name}",
        memory_receipts.c.space,
        memory_receipts.c.issued_at,
        sqlite_where=_which,
    )


@sa.event.listens_for(memory_receipts, "before_create")
def _partial_on_postgres_too(table: sa.Table, connection: sa.Connection, **_: object) -> None:
    """Naming `postgresql_where` above would make every command import that dialect."""
    if connection.dialect.name == "postgresql":
        for index in table.indexes:
            index.dialect_kwargs["postgresql_where"] = index.dialect_kwargs["sqlite_where"]


memory_standings = sa.Table(
    "memory_standings",
    metadata,
    sa.Column("space", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, primary_key=True),  # producer, consumer or run
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("reports", sa.Integer, nullable=False),
    sa.Column("weight", sa.Double, nullable=False),  # the reports, faded with age
    sa.Column("total", sa.Double, nullable=False),  # their utilities, faded alike
    sa.Column("updated_at", sa.DateTime, nullable=False),
)

memory_rankers = sa.Table(
    "memory_rankers",
    metadata,
    sa.Column("space", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("trained_at", sa.DateTime, nullable=False),
    sa.Column("weights", sa.Text, nullable=False),  # JSON
)
