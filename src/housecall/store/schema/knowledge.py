"""Documents and their passages."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("record", sa.Text, nullable=False),
)

passages = sa.Table(
    "passages",
    metadata,
    sa.Column("document_id", sa.Text, sa.ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("heading", sa.Text, nullable=False),
    sa.Column("line", sa.Integer, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)

# Kept here, not in a local cache, because they take minutes to make and every worker needs the same ones.
passage_vectors = sa.Table(
    "passage_vectors",
    metadata,
    sa.Column("document_id", sa.Text, sa.ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("embedder", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),  # of the passages that they were made from
    sa.Column("vectors", sa.LargeBinary, nullable=False),  # a row of little-endian float16 for each passage
)
