"""How a rollout's record changes, and what it is then right to answer."""

from datetime import datetime, timedelta

from housecall.core.gate import GateVerdict
from housecall.core.records import Record
from housecall.core.redaction import redact
from housecall.core.rollouts import Asked, Rollout
from housecall.store import Store

LOOK_LIMIT = timedelta(minutes=3)  # after which another worker may look
REST = timedelta(seconds=10)  # between looks, so that Flagger's two hooks share one
PASS_LIFE = timedelta(minutes=6)  # outlasts a controller's interval of up to 5m; older data passes nothing
RETRY_AFTER = timedelta(minutes=15)  # of silence, after which a revision that failed is judged afresh
FORGOTTEN_AFTER = timedelta(hours=12)  # of silence, after which any is
LONGEST_REASON = 300  # it ends up in Kubernetes events


class Answer(Record):
    verdict: GateVerdict
    reason: str
    run_id: str | None = None


def note_call(store: Store, asked: Asked, now: datetime) -> None:
    def called(known: Rollout | None) -> Rollout:
        if known and known.asked == asked:
            silence = RETRY_AFTER if known.verdict == "fail" else FORGOTTEN_AFTER
            if now - known.asked_at < silence:
                return known.model_copy(update={"asked_at": now})
        return Rollout(asked=asked, started_at=now, asked_at=now, next_look_at=now)

    store.rollouts.change(asked, called)


def claim_look(store: Store, asked: Asked, now: datetime) -> Rollout | None:
    """The rollout, if it is this worker's turn to look at it. A fail stands, and needs no further look."""

    def claimed(known: Rollout | None) -> Rollout | None:
        if known is None or known.asked != asked or known.verdict == "fail" or now < known.next_look_at:
            return None
        return known.model_copy(update={"next_look_at": now + LOOK_LIMIT})

    return store.rollouts.change(asked, claimed)


def note_look(store: Store, claim: Rollout, found: Answer, now: datetime) -> None:
    """A look is dropped if a newer revision, or another worker's look, has overtaken it."""

    def looked(known: Rollout | None) -> Rollout | None:
        if known is None or known.asked != claim.asked or known.next_look_at != claim.next_look_at:
            return None
        run = {"run_id": found.run_id, "run_verdict": found.verdict} if found.run_id else {}
        said = {"verdict": found.verdict, "reason": redact(found.reason)[:LONGEST_REASON]}
        times = {"looked_at": claim.next_look_at - LOOK_LIMIT, "next_look_at": now + REST}
        return known.model_copy(update=run | said | times)

    store.rollouts.change(claim.asked, looked)


def answer(store: Store, asked: Asked, now: datetime) -> Answer:
    known = store.rollouts.get(asked)
    if known is None or known.asked != asked:
        return Answer(verdict="hold", reason="Another release of this name is being judged with the same token.")
    if known.verdict == "pass" and (known.looked_at is None or now - known.looked_at > PASS_LIFE):
        return Answer(verdict="hold", reason="The last pass is too old. Another look is under way.")
    run_id = known.run_id if known.run_verdict == known.verdict else None
    return Answer(verdict=known.verdict, reason=known.reason, run_id=run_id)
