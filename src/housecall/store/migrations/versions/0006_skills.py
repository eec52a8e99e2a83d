"""Keep versions of Skills, proposed edits, and what each Skill last found."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "skill_versions",
        sa.Column("skill", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("skill", "number", name="pk_skill_versions"),
    )
    op.create_table(
        "skill_proposals",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("skill", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_skill_proposals"),
        sa.UniqueConstraint("id", name="uq_skill_proposals_id"),
    )
    op.create_index("ix_skill_proposals_status", "skill_proposals", ["status"])
    op.create_index("ix_skill_proposals_topic", "skill_proposals", ["topic"])
    op.create_table(
        "skill_sightings",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("seen_at", sa.DateTime, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_skill_sightings"),
    )
