"""The chapters in which a release gets past the gate, and is rolled back while the deploy API is down."""

from housecall.core.corrections import Learned
from housecall.core.fixes import ENDED, Fix
from housecall.core.incidents import Incident, Page
from housecall.demo.errors import DemoError
from housecall.demo.layout import INDEXER
from housecall.demo.mischief import CANARY
from housecall.demo.week.shift import Shift, page_of, verdict

CORRECTION = f"The release of {INDEXER} rebuilds its search index, which locks the database for everyone else."

_WAYS = {"api": "the API", "cli": "the command line"}
_OUTCOMES = {"done": "worked", "unreachable": "could not be reached"}


def roll_back(shift: Shift) -> None:
    _release(shift, CANARY, "It is the build that the gate stopped, and the deploy API has gone down.", defective=True)
    incident = _expect(shift, CANARY)
    if [each.strategy for each in _fix(shift, incident).attempts] != ["api", "cli"]:
        raise DemoError("It should have tried the API, and then the command line.")


def correct(shift: Shift) -> None:
    """Who holds the lock is in no metric, log or span. They show `payments` failing, and the indexer healthy."""
    truth = (
        "It rebuilds the search index, and so locks a database that payments needs. Nothing shows who holds the lock."
    )
    _release(shift, INDEXER, truth, reindexes=True)
    incident = shift.diagnosed()
    shift.stage.tell(verdict(incident), page_of(incident))
    if incident.component == INDEXER:
        raise DemoError("Housecall was right at once, so there is nothing to correct.")
    path = f"/runs/{incident.run_id}/correct"
    learned = shift.desk.post(Learned, path, cause=INDEXER, note=CORRECTION, accept=True)
    shift.stage.tell(
        f'That is wrong. The demo plays the engineer: it rolls back by hand, and says "{CORRECTION}"',
        page_of(incident),
    )
    shift.stage.tell(learned.remembered, "/knowledge")
    _release(shift, INDEXER, "It is the same build, shipped again. The deploy API is still down.", reindexes=True)
    _expect(shift, INDEXER)


def roll_back_again(shift: Shift) -> None:
    if not (shift.incident and shift.incident.component):
        raise DemoError("With no cause, there is nothing to fix.")
    fix = _fix(shift, shift.incident)
    shift.broken.close()
    if [each.strategy for each in fix.attempts] != ["cli"] or not fix.receipts:
        raise DemoError("It should have gone straight to the command line, on the word of the first fix.")
    shift.stage.tell(f"It took that from the first fix's run in memory: {' '.join(fix.foreseen)}", "/memory")


def _release(shift: Shift, service: str, truth: str, *, defective: bool = False, reindexes: bool = False) -> None:
    shift.calm_down(f"Releasing {service}")
    shop = shift.mischief.shop
    shift.broken.callback(shop.redeploy, service, shop.instances(service)[-1].version)
    shift.broken.enter_context(shift.mischief.api_down())
    change = shop.release(service, defective=defective, reindexes=reindexes)
    shift.stage.tell(f"{service} {change.version} is released with no canary. {truth}")


def _expect(shift: Shift, cause: str) -> Incident:
    incident = shift.diagnosed()
    shift.stage.tell(verdict(incident), page_of(incident))
    if incident.component != cause:
        raise DemoError(f"The cause is {cause}.")
    return incident


def _fix(shift: Shift, incident: Incident) -> Fix:
    """The one that the diagnosis offers, from its approval to its end."""
    desk, offer = shift.desk, f"/runs/{incident.run_id}/offer"
    task = desk.ask("GET", offer)["fix"]["task"]

    def started() -> Fix | None:
        return next((each for each in desk.get(Page[Fix], "/fixes").items if each.created_at >= shift.began), None)

    def ended() -> Fix | None:
        return fix if (fix := started()) and fix.status in ENDED else None

    def approve() -> None:
        desk.ask("POST", offer, {"seen": desk.ask("GET", offer)["seen"]})

    shift.stage.tell(f"It offers a fix: {task}.")
    shift.approval("the rollback", page_of(incident), started, approve)
    shift.stage.show("The fix is under way. It is not done until the alerts and their metric have recovered.")
    fix = shift.wait_for("end to the fix", ended)
    tried = [
        f"{_WAYS.get(each.strategy or '', 'the device')} {_OUTCOMES.get(each.outcome, f'gave {each.outcome}')}"
        for each in fix.attempts
    ]
    story = f"{', and '.join(tried) or 'nothing was tried'}. {fix.reason}"
    shift.stage.tell(story[0].upper() + story[1:], f"/fixes/{fix.id}")
    if not (fix.verification and fix.verification.verdict == "recovered"):
        raise DemoError("The fix was not verified.")
    return fix
