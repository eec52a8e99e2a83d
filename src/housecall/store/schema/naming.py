"""The catalogue that every table joins."""

import sqlalchemy as sa

# SQLite leaves constraints unnamed, and a later migration cannot alter what it cannot name.
metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)
