"""Tell the channels when a session of the stabiliser asks, acts, ends, or fails to hand back."""

from datetime import datetime, timedelta

from housecall.core.config import Settings
from housecall.core.stabilizing import Account
from housecall.incidents.notify.delivery import post
from housecall.incidents.notify.settings import bulletin_channels
from housecall.reports.bulletins import session_bulletin
from housecall.store import Store

HANDING_BACK = timedelta(minutes=1)  # every session owes for a moment as it ends, which is no news
NEWS = timedelta(minutes=10)  # of an older end, only a channel that heard the beginning is told
LOOKED_BACK = timedelta(days=2)  # one that owed may be settled by hand long after its process has gone
MOST_ENDED = 10


def post_sessions(store: Store, settings: Settings, now: datetime) -> None:
    """Queue what a channel has not heard yet."""
    listeners = bulletin_channels(settings)
    if not listeners or not (kept := store.stabilizing.since(now - LOOKED_BACK, MOST_ENDED)):
        return
    from housecall.control.live.accounts import account_of  # most servers never load it

    for account in (account_of(each, now) for each in kept if each.session.acts):
        session, subject = account.session, f"stabilize:{account.session.id}:"
        # A renewal moves the time at which the settings go back, so it is news too.
        stage = account.status + (f":{session.grant.until.isoformat()}" if session.grant else "")
        for name in (name for name, channel in listeners.items() if channel.wants(session.services)):
            heard = store.outbox.keys(name, subject)
            if subject + stage not in heard and _is_news(account, now, begun=bool(heard)):
                post(store, {name: session_bulletin(account)}, "stabilize", subject + stage, now)


def _is_news(account: Account, now: datetime, *, begun: bool) -> bool:
    age = now - (account.session.ended_at or account.seen_at)
    if account.status == "owing":
        return age > HANDING_BACK
    return account.status != "ended" or begun or (account.session.grant is not None and age < NEWS)
