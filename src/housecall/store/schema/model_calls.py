"""Every call to a model."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

model_calls = sa.Table(
    "model_calls",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("time", sa.DateTime, nullable=False, index=True),  # UTC
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("allowance", sa.Text, nullable=False, index=True),  # the calls that share one cap per run
    sa.Column("reuse", sa.Text, index=True),  # the calls that asked the same thing
    sa.Column("purpose", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("local", sa.Boolean, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("calls", sa.Integer, nullable=False),  # 0 for a request that was refused, which nobody bills
    sa.Column("input_tokens", sa.Integer, nullable=False),
    sa.Column("output_tokens", sa.Integer, nullable=False),
    sa.Column("dollars", sa.Double, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("problem", sa.Text, nullable=False),
    # Last, so that SQLite can add up a day without reading them.
    sa.Column("sent", sa.Text, nullable=False),
    sa.Column("received", sa.Text, nullable=False),
)
