"""The router's history and policies."""

import sqlalchemy as sa

from housecall.store.schema.naming import metadata

routing_workflows = sa.Table(
    "routing_workflows",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("change", sa.Integer, nullable=False),  # the highest when it was added or last judged
    sa.Column("time", sa.DateTime, nullable=False, index=True),  # UTC
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("task", sa.Text, nullable=False, index=True),
    sa.Column("asked", sa.Text, nullable=False, index=True),  # a digest of the question
    sa.Column("about", sa.Text, nullable=False, index=True),  # the run or finding that judges it, or its allowance
    sa.Column("claim", sa.Text, nullable=False),  # the suspect that the model named, in lower case
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("trial", sa.Boolean, nullable=False),
    sa.Column("verdict", sa.Text),
    sa.Column("judged_by", sa.Text, nullable=False),
    sa.Column("correction", sa.Text, nullable=False),  # that gave the verdict, if one did; or `undone`
    sa.Column("dollars", sa.Double, nullable=False),
    sa.Column("best", sa.Text, nullable=False),
    sa.Column("best_dollars", sa.Double, nullable=False),
    sa.Column("record", sa.Text, nullable=False),  # JSON, with its own `version`
    sa.Index("ix_routing_workflows_change", "change", "verdict", "correction"),  # verdicts are found in it alone
)

routing_policies = sa.Table(
    "routing_policies",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("installed_at", sa.DateTime, nullable=False),  # UTC
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("active", sa.Boolean, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),  # .npz, with its own version
)
