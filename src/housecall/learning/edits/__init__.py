"""Every change to a Skill is proposed, tried on the confirmed cases, and kept as a version."""

from housecall.learning.edits.folders import export_folder, import_folder
from housecall.learning.edits.proposing import accept, proposal, proposals, propose, reject
from housecall.learning.edits.versions import history, revert, rollback, version_diff
from housecall.skills.merging import diff

__all__ = [
    "accept",
    "diff",
    "export_folder",
    "history",
    "import_folder",
    "proposal",
    "proposals",
    "propose",
    "reject",
    "revert",
    "rollback",
    "version_diff",
]
