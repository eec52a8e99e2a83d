"""With `recovery.automatic`, ask for the fix that an incident's diagnosis offers. The policy decides the rest."""

from datetime import datetime

from housecall.api.fixing import preview_offer, submit
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.incidents import Incident
from housecall.core.offers import NoOfferError
from housecall.core.redaction import redact
from housecall.recovery.settings import RecoverySettings
from housecall.store import Store

ASKER = "housecall"


def ask_for_fix(store: Store, settings: Settings, incident: Incident, now: datetime) -> None:
    """Once for an incident: if that fix did not help, or a person turned it down, what follows is theirs to say."""
    wanted = RecoverySettings.of(settings).automatic and incident.status == "open" and not incident.noise
    if not (wanted and incident.run_id) or store.fixes.latest(1, incident_id=incident.id):
        return
    try:
        preview = preview_offer(store, settings, incident.run_id)
    except NoOfferError:
        return
    except HousecallError as error:
        obstacle = str(error)
    else:
        if not (obstacle := preview.obstacle):
            submit(store, settings, preview.fix, by=ASKER)
            return
    with store.incidents.editing(now) as ledger:
        ledger.note(ledger.case(incident.id), "fix", redact(f"The offered fix was not asked for. {obstacle}"))
