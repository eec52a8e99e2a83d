"""Who may do what, and the record of what was done."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record
from housecall.core.trajectories import DEFAULT_SPACE

Role = Literal["ingest", "viewer", "agent", "responder", "admin"]
SPACE = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"

# A sender's token lies in many configuration files, so it reads nothing; and no person needs to post alerts.
# An agent writes to the memory and to nothing else: its token is held by a model, which must not approve a fix.
GRANTS: dict[Role, tuple[Role, ...]] = {
    "ingest": ("ingest",),
    "viewer": ("viewer",),
    "agent": ("viewer", "agent"),
    "responder": ("viewer", "agent", "responder"),
    "admin": ("ingest", "viewer", "agent", "responder", "admin"),
}


class Token(Record):
    """All that is kept of a token, beside its digest."""

    name: str
    role: Role
    created_at: AwareDatetime
    expires_at: AwareDatetime | None = None
    revoked_at: AwareDatetime | None = None
    used_at: AwareDatetime | None = None  # to within an hour
    spaces: tuple[str, ...] = (DEFAULT_SPACE,)  # of the memory; the first is used when none is named


class Actor(Record):
    """Whoever is making a request."""

    name: str
    role: Role
    csrf: str = ""  # in a browser session: what each of its forms and scripts must send back
    spaces: tuple[str, ...] = (DEFAULT_SPACE,)

    def may(self, role: Role) -> bool:
        return role in GRANTS[self.role]

    def may_use(self, space: str) -> bool:
        return space in self.spaces or self.may("admin")


class AuditEntry(Record):
    number: int
    time: AwareDatetime
    actor: str
    action: str  # such as incident.merge
    target: str = ""
    detail: str = ""
    address: str = ""  # empty for the command line
