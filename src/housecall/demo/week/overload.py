"""The chapters in which a service deep in the shop gets more requests than it can serve."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from housecall.api.stabilizing.running import Attendant, Wish, stabilize
from housecall.core.config import Settings
from housecall.core.phrases import counted, first_few
from housecall.core.stabilizing import Account
from housecall.demo.errors import DemoError
from housecall.demo.week.shift import Shift, page_of, verdict
from housecall.store import open_store

SERVICE, OPERATION = "price", "GET /quote"
SURGE = 24.0  # requests a second, on top of its usual 8. One replica serves 16
LASTS = timedelta(minutes=10)  # the approval; the story ends the session sooner
COUNTED = 8.0  # seconds of shoppers, about a hundred
HELD_UP = 0.05  # the share of them that may still meet an error or a late page


def raise_alerts(shift: Shift) -> None:
    shift.calm_down(f"Overloading {SERVICE}")
    shift.broken.callback(shift.mischief.shop.send(SERVICE, {OPERATION: SURGE}).stop)
    shift.stage.tell(f"A crawler sends {SERVICE} {SURGE:g} more requests a second. Its callers wait, and try again.")
    shift.diagnosed()
    shift.incident, *others = incidents = shift.incidents()
    alerts = counted(sum(each.alert_count for each in incidents), "alert")
    shift.stage.tell(
        f"{alerts} on {first_few(shift.incident.services, 6)} became {counted(len(incidents), 'incident')}. "
        + verdict(shift.incident),
        page_of(shift.incident),
    )
    if others or shift.incident.component != SERVICE:
        raise DemoError(f"It should have been one incident, caused by {SERVICE}.")


def hold_it_up(shift: Shift) -> None:
    before = _unserved(shift)
    with _session(shift) as (name, ended):
        path = f"/stabilize/{name}"

        def decided() -> Account | None:
            account = shift.desk.get(Account, path)
            return account if account.session.grant or account.session.ended_at else None

        def approve() -> None:
            shift.desk.post(Account, f"{path}/approve", seen=shift.desk.get(Account, path).seen)

        if not (account := shift.approval("the stabiliser", path, decided, approve)).session.grant:
            raise DemoError(f"The stabiliser did not act. {account.reason}")
        shift.stage.show("The stabiliser is at work, and the crawler goes on.", broken=True)
        shift.wait_for("relief", lambda: ended.done() or (_unserved(shift) <= HELD_UP and not shift.desk.firing()))
        after, account = _unserved(shift), shift.desk.get(Account, path)
        if ended.done():
            raise DemoError(f"The session ended early. {account.reason}")
        moved = [each.knob for each in account.holdings if each.turned_at]
        knobs, services = (
            dict.fromkeys(names) for names in ([each.name for each in moved], [each.service for each in moved])
        )
        shift.stage.tell(
            f"It set {first_few(knobs, 4)} on {counted(len(services), 'service')}. With the crawler still at it, "
            f"the alerts have resolved, and {after:.0%} of shoppers meet an error or a late page, "
            f"down from {before:.0%}.",
            path,
        )
        shift.broken.close()
    shift.stage.disturbed()
    if ended.result().owed:
        raise DemoError("Some settings were not handed back.")
    shift.stage.tell("The crawler leaves, and the stabiliser hands every setting back.")


def _unserved(shift: Shift) -> float:
    unserved, came = shift.crowd.unserved(shift.crowd.now - COUNTED)
    return unserved / came if came else 1.0


@contextmanager
def _session(shift: Shift) -> Iterator[tuple[str, Future[Account]]]:
    """`housecall stabilize --apply`, on a thread, until the block ends."""
    home, over, begun = shift.mischief.home, threading.Event(), list[str]()
    attendant = Attendant(
        "demo",
        begun=lambda session, _: begun.append(session.id),
        interrupted=lambda: "The overload is over." * over.is_set(),
    )

    def run() -> Account:
        with open_store(home) as store:
            return stabilize(store, Settings.load(None, home), Wish(apply=True, lasts=LASTS), attendant, shift.meter)

    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(run)
        try:
            shift.wait_for("session", lambda: begun or (ended.done() and ended.result()))
            yield begun[0], ended
        finally:
            over.set()
