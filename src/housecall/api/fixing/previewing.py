"""The dry run. It reads the devices, changes nothing and stores no fix."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import TYPE_CHECKING

from housecall.api.fixing.endings import corrected_to
from housecall.api.fixing.equipment import Equipment, equipped
from housecall.api.fixing.foreseeing import judged
from housecall.api.fixing.watching import current_incident, watch_of
from housecall.api.offering import required_offer
from housecall.api.running import new_id, start
from housecall.core.actions import Value
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, HousecallError, StoreError
from housecall.core.fixes import ENDED, Fix, Step
from housecall.core.incidents import Incident, NoSuchIncidentError
from housecall.core.offers import NoOfferError
from housecall.core.previews import Preview
from housecall.core.redaction import redact
from housecall.core.report import Report
from housecall.core.undoing import changes_made, undo_steps
from housecall.reports.text import instant
from housecall.store import Store
from housecall.store.ids import LAST

if TYPE_CHECKING:
    from housecall.recovery.plans import Plan

STALE = timedelta(hours=1)  # after this, the cause may well have been dealt with
FIXES_WEIGHED = 20  # the latest for one diagnosis, or that undo one fix


def preview_offer(store: Store, settings: Settings, run_id: str, *, device: str = "") -> Preview:
    """For a diagnosis, or for an incident's latest. Raises NoOfferError, which says why there is no fix."""
    report, incident = _diagnosis(store, run_id)
    try:
        if cause := corrected_to(store, report.id):
            raise NoOfferError(f"It was corrected: the cause was {cause}. Diagnose again.")
        offer = required_offer(settings, report, device)
    except NoOfferError as error:
        raise NoOfferError(redact(f"The diagnosis {report.id} offers no fix. {error}")) from None
    step = Step(id="fix", action=offer.action, device=offer.device, arguments=offer.arguments, expects=offer.expects)
    origin = {"run_id": report.id, "incident_id": incident.id if incident else ""}
    watch = watch_of(settings, report, incident)
    preview = _preview(store, settings, _steps(offer.summary, [step]), use_model=False, watch=watch, **origin)
    return preview.model_copy(update={"warnings": (*_cautions(store, report, incident), *preview.warnings)})


def preview_task(
    store: Store,
    settings: Settings,
    task: str | Sequence[str],
    *,
    device: str | Sequence[str] = "",
    arguments: Mapping[str, Value] | None = None,
    use_model: bool = True,
    files: bool = False,
) -> Preview:
    """`task` is an action's name, a sentence or, if `files` allows, a plan's path. Later devices are fallbacks."""
    from housecall.api.fixing.tasks import plan_of
    from housecall.recovery.planning import is_plan_file

    words = [task] if isinstance(task, str) else list(task)
    if arguments and (len(" ".join(words).split()) != 1 or is_plan_file(words[0])):
        raise HousecallError("Arguments go with an action's name alone. A plan file or a sentence holds its own.")
    for name, value in (arguments or {}).items():
        if not isinstance(value, str | int | float | PurePath):  # None would otherwise be deployed as the text "None"
            raise HousecallError(
                f"The argument {name} must be a text, a number or a boolean, not {type(value).__name__}."
            )
        words.append(f"{name}={value}")
    on = tuple(filter(None, [device] if isinstance(device, str) else device))
    if not settings.config.devices:
        raise ConfigError(f"No device is configured. Add one under `devices:` in {settings.path}.")
    return _preview(
        store,
        settings,
        lambda kit, fix_id: plan_of(words, on, kit, settings, fix_id, use_model=use_model, files=files),
        use_model=use_model,
    )


def preview_undo(store: Store, settings: Settings, fix_id: str) -> Preview:
    """A fix of its own, which takes the other's changes back, last first."""
    from housecall.api.fixing.orders import check_estate

    fix = store.fixes.find(fix_id)
    check_estate(store, settings, fix.id)
    if fix.status not in ENDED:
        raise HousecallError(f"The fix {fix.id} has not ended. First call it off: `housecall fixes cancel {fix.id}`.")
    if not (made := changes_made(fix)):
        raise HousecallError(f"The fix {fix.id} changed nothing, so there is nothing to undo.")
    cautions = [f"This has no undo, and stays: {change.summary}" for change in made if not change.undo]
    if len(cautions) == len(made):
        raise HousecallError(f"What the fix {fix.id} did has no undo: {made[0].summary}")
    if earlier := store.fixes.latest(1, statuses=["succeeded"], undoes=fix.id):
        raise HousecallError(f"The fix {fix.id} has been undone already, by the fix {earlier[0].id}.")
    if datetime.now(UTC) - fix.updated_at > STALE:
        cautions.append(f"The fix ended at {instant(fix.updated_at)}. Check that this takes back nothing newer.")
    plan = _steps(f"Undo: {fix.task}", undo_steps(fix))
    preview = _preview(store, settings, plan, undoes=fix.id, incident_id=fix.incident_id)
    return preview.model_copy(update={"warnings": (*_moved_since(store, fix, preview), *cautions, *preview.warnings)})


def _moved_since(store: Store, fix: Fix, undo: Preview) -> Iterator[str]:
    """Readings that the fix changed, and that something else has changed again."""
    last = {(each.change.device, each.change.target): each for each in store.guard.attempts(fix.id) if each.after}
    for change in (each.change for each in undo.steps if each.change and each.change.strategies):
        if (sent := last.pop((change.device, change.target), None)) and sent.change.action == change.action:
            for name, left in sent.after.items():
                if str(left) not in (str(sent.change.before.get(name, left)), str(change.before.get(name, left))):
                    yield (
                        f"{change.target} has changed since the fix: {name} is {change.before[name]}, "
                        f"and was left at {left}. The undo would take that back too."
                    )


Planning = Callable[[Equipment, str], Awaitable["Plan"]]


def _steps(task: str, steps: Sequence[Step]) -> Planning:
    async def plan(kit: Equipment, _: str) -> "Plan":
        from housecall.recovery.plans import plan_from_steps

        return plan_from_steps(task, steps, kit.actions, kit.devices)

    return plan


def _preview(store: Store, settings: Settings, plan: Planning, *, use_model: bool = False, **fields: object) -> Preview:
    from housecall.core.policy import Policy
    from housecall.recovery.planning import new_fix
    from housecall.recovery.settings import RecoverySettings

    # A mistake in either is better met now than in mid-fix.
    RecoverySettings.of(settings)
    settings.section("policy", Policy)

    async def look() -> Preview:
        fix_id = new_id()
        async with equipped(store, settings, fix_id, use_model=False) as kit:
            try:
                planned = await plan(kit, fix_id)
            except HousecallError as error:
                raise type(error)(" ".join([str(error), *kit.problems[:1]])) from None
            fix = new_fix(planned, id=fix_id, now=datetime.now(UTC), use_model=use_model, **fields)
            return judged(await kit.orchestrator.preview(fix), kit)

    return start(look()).result()


def _diagnosis(store: Store, name: str) -> tuple[Report, Incident | None]:
    if name == LAST:  # a gate or an hourly inspection may have come since
        name = next((each.id for each in store.runs.recent(1, "diagnose")), name)
    try:
        run = store.runs.get(name)
        incident = store.incidents.of_run(run.id)
    except StoreError as missing:
        try:
            incident = current_incident(store, name)
        except NoSuchIncidentError:
            if store.fixes.get(name):
                raise HousecallError(f"{name} is a fix, not a diagnosis. See `housecall fixes show {name}`.") from None
            raise missing from None
        if not incident.run_id:
            raise NoOfferError(f"The incident {incident.id} has no diagnosis yet.") from None
        run = store.runs.get(incident.run_id)
    if not isinstance(run, Report):
        raise HousecallError(f"The run {run.id} is not a diagnosis, and only a diagnosis offers a fix.")
    return run, incident


def _cautions(store: Store, report: Report, incident: Incident | None) -> list[str]:
    live = any(source.capability for source in report.sources)
    seen_at = report.window.end if report.window else report.created_at
    earlier = [fix for fix in store.fixes.latest(FIXES_WEIGHED, run_id=report.id) if changes_made(fix)]
    cautions = {
        f"The diagnosis is of the bundle {report.bundle}. Check that this device is where that came from.": not live,
        f"The diagnosis is of {instant(seen_at)}, and things may have moved.": datetime.now(UTC) - seen_at > STALE,
        "Its incident has resolved, so no fix may be needed.": incident and incident.status == "resolved",
    }
    again = [f"The fix {fix.id} has already acted on this diagnosis." for fix in earlier[:1]]
    return [*(words for words, applies in cautions.items() if applies), *again]
