"""The audit log."""

from housecall.core.access import AuditEntry
from housecall.core.incidents import Page
from housecall.server.access import Admin
from housecall.server.context import Here
from housecall.server.routes.shapes import Name, Paging, new_router

router = new_router("audit")


@router.get("/audit")
def list_audit(here: Here, _: Admin, page: Paging, actor: Name | None = None) -> Page[AuditEntry]:
    """Newest first."""
    return here.store.access.audit(actor=actor, limit=page.limit, offset=page.offset)
