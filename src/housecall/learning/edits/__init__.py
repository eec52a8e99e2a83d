"""Every change to a Skill is proposed, tried on the confirmed cases, and kept as a version."""

from housecall.learning.edits.proposing import accept, proposal, proposals, propose, reject
from housecall.learning.edits.versions import history, revert, rollback, version_diff
from housecall.skills.merging import diff

__all__ = [
    "accept",
    "diff",
    "history",
    "proposal",
    "proposals",
    "propose",
    "reject",
    "revert",
    "rollback",
    "version_diff",
]
