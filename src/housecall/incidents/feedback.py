"""An engineer's word on a run is learned from, and then shown on the incident that the run was made for."""

from datetime import datetime

from housecall.core.corrections import Correction, Learned
from housecall.incidents import editing
from housecall.store import Store

MOST_UNMARKED = 500


def pass_on(store: Store, learned: Learned, now: datetime) -> None:
    """Call it after `correct`, `confirm` or `undo`. A word on an earlier diagnosis leaves its incident as it is."""
    word = learned.correction
    if word.scene != "diagnose":
        return
    if word.status == "undone" and word.no_action:
        _unmark_others(store, word, now)
    incident = store.incidents.of_run(word.run)
    if incident is None:
        return
    if word.status == "undone":
        editing.withdraw_feedback(store, incident.id, store.runs.get(word.run).headline, word.withdrawn_by, now)
    elif word.kind == "confirmation":
        if incident.feedback == "corrected":
            editing.withdraw_feedback(store, incident.id, store.runs.get(word.run).headline, word.author, now)
        editing.note_confirmation(store, incident.id, word.author, now)
    elif word.no_action:
        editing.note_no_action(store, incident.id, word.author, now, word.note)
    else:
        editing.note_correction(store, incident.id, word.author, now, component=word.answer, note=word.note)


def _unmark_others(store: Store, word: Correction, now: datetime) -> None:
    """Those that were marked on the strength of it, and so name its run."""
    for incident in store.incidents.list(status="open", noise=True, limit=MOST_UNMARKED).items:
        if word.run in incident.noise:
            editing.unmark_noise(store, incident.id, word.withdrawn_by, now)
