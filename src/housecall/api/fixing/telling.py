"""Write a fix's news in its incident's journal, from which its timeline and its threads follow."""

from contextlib import suppress
from datetime import datetime

from housecall.core.fixes import Fix
from housecall.core.incidents import NoSuchIncidentError
from housecall.core.redaction import redact
from housecall.reports.fixes import can_undo
from housecall.store import Store

_NEWS = {
    "waiting": "waits for an approval",
    "verifying": "is done, and its signal is being watched",
    "succeeded": "succeeded",
    "unverified": "is done, but not verified",
    "stopped": "stopped",
}


def tell_status(store: Store, fix: Fix, now: datetime) -> None:
    if fix.status in _NEWS:
        detail = "" if fix.status in ("waiting", "verifying") else fix.reason
        undo = f" To take it back: housecall fixes undo {fix.id}" if fix.status != "succeeded" and can_undo(fix) else ""
        tell(store, fix, now, _NEWS[fix.status], detail=detail + undo)


def tell(store: Store, fix: Fix, now: datetime, news: str, *, detail: str = "", actor: str = "") -> None:
    if not fix.incident_id:
        return
    text = redact(f"The fix {fix.id} ({fix.task}) {news}. {detail}".strip())
    with suppress(NoSuchIncidentError), store.incidents.editing(now) as ledger:
        case = ledger.case(fix.incident_id)
        while case.merged_into:
            case = ledger.case(case.merged_into)
        ledger.note(case, "fix", text, actor=actor)
