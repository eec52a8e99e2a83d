"""Was a wrong diagnosis for want of data, or of reasoning?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from housecall.core.catalogue import CATALOGUE
from housecall.core.corrections import Blame, Correction
from housecall.core.globs import escape
from housecall.core.lessons import Outline
from housecall.knowledge.lessons.distilling import Case, sign_in
from housecall.knowledge.lessons.incident import Incident
from housecall.learning.snapshots import Snapshot
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import Pool
from housecall.skills.spec import Call

MORE_TELLING = 1.2  # unread data is to blame if it gives a sign this much better than any that was read
_TRIAL = "all-data"
_EVERYTHING = tuple(Call(capability=name) for name in CATALOGUE if name != "metrics.query")
_READERS = {
    "metrics": ("metrics.series",),
    "logs": ("logs.lines", "logs.tail"),
    "spans": ("traces.spans",),
    "changes": ("changes.recent",),
    "kubernetes": ("kubernetes.state",),
}


@dataclass(frozen=True)
class Blamed:
    blame: Blame
    snapshot: Snapshot  # with the data that was missing
    outline: Outline
    calls: tuple[Call, ...] = ()  # that would have read it


def assign(said: Correction, read: Snapshot, pool: Pool, retake: Callable[[Pool], Snapshot] | None) -> Blamed:
    """`retake` studies the run's bundle with other Skills."""
    outline = read.outline(pool)
    sign = sign_in(Case(said, Incident(outline)))
    as_read = Blamed("reasoning" if sign else "unseen", read, outline)
    if retake is None or said.no_action or read.serves(wide := _reading(pool, _EVERYTHING)):
        return as_read
    whole = retake(wide)
    better = sign_in(Case(said, Incident(whole.outline(wide))))
    if better is None or (sign and better.worth < MORE_TELLING * sign.worth):
        return as_read
    fact = whole.facts[better.clue.index]
    enough = [Call(capability=name) for name in _READERS.get(fact.evidence[0].source, ())]
    least = [Call(capability="metrics.series", parameters={"metrics": (escape(fact.field),)})]
    for calls in [least] * (fact.evidence[0].source == "metrics") + [enough, list(_EVERYTHING)]:
        snapshot = retake(trial := _reading(pool, calls))
        if any((each.component, each.kind) == (fact.component, fact.kind) for each in snapshot.facts):
            return Blamed("data", snapshot, snapshot.outline(trial), tuple(calls))
    return as_read


def _reading(pool: Pool, calls: Sequence[Call]) -> Pool:
    return pool.with_files(_TRIAL, edited(pool, _TRIAL, Edit(calls=tuple(calls)), "Reads what the others do not."))
