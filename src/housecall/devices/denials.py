"""Tell a denial from any other failure, where a program or a tool has only words for it."""

import re

# Taking a failure for a denial stops a fix that might have gone on. The other mistake would go round the denial.
_DENIAL = re.compile(
    r"permission denied|operation not permitted|access (is )?denied|authentication (is )?required"
    r"|a (password|terminal) is required|not in the sudoers|not allowed to (execute|run)|may not run sudo"
    r"|must be (run as )?root|\bforbidden\b|\bunauthori[sz]ed\b|\bnot authori[sz]ed\b",
    re.IGNORECASE,
)


def is_denial(complaint: str) -> bool:
    return _DENIAL.search(complaint) is not None
