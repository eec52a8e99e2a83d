"""Decide whether the first suspect may be called the cause."""

from collections.abc import Sequence

from housecall.agents.ranking import Suspect
from housecall.core.events import Event
from housecall.core.report import SourceStatus, Verdict

SURE = 0.7  # the confidence from which a cause is asserted
QUIET = 0.25  # below this score a finding is everyday noise
RIVAL = 0.15  # the confidence from which a second suspect is the reason for doubt


def decide(
    suspects: Sequence[Suspect], event: Event, sources: Sequence[SourceStatus], compared: bool
) -> tuple[Verdict, str]:
    """`compared` is whether anything could be judged at all: against a baseline, or as Kubernetes state."""
    if suspects and suspects[0].confidence >= SURE:
        return "cause_found", f"The evidence points at {suspects[0].component}, and at nothing else as strongly."
    if suspects and suspects[0].score >= QUIET:
        if suspects[0].guessed:
            return (
                "inconclusive",
                "Several services show trouble, and there is no call graph to tell cause from victim.",
            )
        if len(suspects) > 1 and suspects[1].confidence >= RIVAL:
            return (
                "inconclusive",
                f"The evidence does not separate {suspects[0].component} from {suspects[1].component}.",
            )
        return "inconclusive", f"The evidence against {suspects[0].component} is too weak to call it the cause."
    if not compared:
        return "inconclusive", "There is too little data around the event to tell what is usual."
    if event.alert:
        return "inconclusive", "An alert fired, but nothing in the data accounts for it."
    if unread := [source.name for source in sources if source.outcome in ("failed", "partial")]:
        return "inconclusive", f"Nothing is wrong in what could be read, but {unread[0]} could not be read in full."
    return "no_fault", "Nothing in the data departs clearly from its usual state."
