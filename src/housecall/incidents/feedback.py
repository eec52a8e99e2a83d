"""An engineer's word on a run is learned from, and then shown on the incident that the run was made for."""

from datetime import datetime

from housecall.core.corrections import Learned
from housecall.incidents import editing
from housecall.store import Store


def pass_on(store: Store, learned: Learned, now: datetime) -> None:
    """Call it after `correct` or `confirm`. A word on an earlier diagnosis leaves the incident as it is."""
    word = learned.correction
    incident = store.incidents.of_run(word.run) if word.scene == "diagnose" else None
    if incident is None or incident.run_id != word.run:
        return
    if word.kind == "confirmation":
        editing.note_confirmation(store, incident.id, word.author, now)
    elif word.no_action:
        editing.note_correction(store, incident.id, word.author, now, note=word.note)
        editing.mark_noise(store, incident.id, word.note or "It needed no action.", word.author, now)
    else:
        editing.note_correction(store, incident.id, word.author, now, component=word.answer, note=word.note)
