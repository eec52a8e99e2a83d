"""The stabiliser's sessions and the incidents that belong together: they share a service and some time."""

from datetime import datetime

from housecall.core.incidents import Incident
from housecall.core.stabilizing import Account, Session
from housecall.store import Store

MOST_READ = 100  # of the nearest of each kind
MOST_NAMED = 5


def sessions_during(store: Store, incident: Incident, now: datetime) -> list[Account]:
    """Those that only watched are left out."""
    kept = store.stabilizing.between(incident.opened_at, incident.resolved_at or now, MOST_READ)
    if not (own := [each for each in kept if _belong(each.session, each.seen_at, incident)][:MOST_NAMED]):
        return []
    from housecall.control.live.accounts import account_of  # most homes never load it

    return [account_of(each, now) for each in own]


def incidents_during(store: Store, account: Account) -> list[Incident]:
    latest = (
        each for status in ("open", "resolved") for each in store.incidents.list(status=status, limit=MOST_READ).items
    )
    return [each for each in latest if _belong(account.session, account.seen_at, each)][:MOST_NAMED]


def _belong(session: Session, seen_at: datetime, incident: Incident) -> bool:
    at_once = incident.opened_at <= seen_at and session.created_at <= (incident.resolved_at or session.created_at)
    return session.acts and at_once and not {*incident.services, incident.component}.isdisjoint(session.services)
