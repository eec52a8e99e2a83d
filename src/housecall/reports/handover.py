"""What every view of the handover says of a shift."""

from housecall.core.handover import Handover, ShiftCorrection, ShiftFix, ShiftRelease
from housecall.core.phrases import counted, first_few
from housecall.core.times import minute_of
from housecall.reports.fixes import STATUS_WORDS
from housecall.reports.learning import what_changed
from housecall.reports.routing import savings_text
from housecall.reports.spending import money, spend_text

MOST_NAMED = 4


def title(shift: Handover) -> str:
    """It may be all that a phone shows, so it names whatever waits for a person."""
    waiting = [*(each.status for each in shift.fixes), *(each.status for each in shift.stabilizing)].count("waiting")
    said = [counted(shift.open_count, "open incident") if shift.open_count else "no open incident"]
    said += ["settings not handed back"] * any(each.status == "owing" for each in shift.stabilizing)
    said += ["the stabiliser is acting"] * any(each.status == "acting" for each in shift.stabilizing)
    said += [f"{counted(waiting, 'approval')} waiting"] * bool(waiting)
    said += ["all changes stopped"] * bool(shift.stop)
    return f"Handover: {', '.join(said)}"


def release_state(release: ShiftRelease) -> str:
    return "Failed" if release.verdict == "fail" else "Held"


def fix_state(fix: ShiftFix) -> str:
    return "Undone" if fix.undone_by else "Verified" if fix.verified else STATUS_WORDS[fix.status]


def fix_detail(fix: ShiftFix) -> str:
    said = [f"Approved by {first_few(fix.approved_by, MOST_NAMED)}."] * bool(fix.approved_by)
    if fix.undone_by:
        said.append(f"Taken back by fix {fix.undone_by}.")
    elif fix.status == "waiting":
        said.append(f"To decide: `housecall approve {fix.id}`")
    else:
        said.append(fix.reason)
    return " ".join(said).strip()


def correction_title(taught: ShiftCorrection) -> str:
    said = taught.correction
    about = {"diagnose": "diagnosis", "gate": "gate", "inspect": "finding"}[said.scene]
    why = ", for another reason" * (said.answer == said.was and not said.no_action)
    return f"{said.author or 'Somebody'} corrected {about} {said.finding or said.run}: {what_changed(said)}{why}"


def learned(taught: ShiftCorrection) -> str:
    accept = f"`housecall skills accept {taught.correction.proposal}`"
    edits = {
        "accepted": f" The Skill '{taught.skill}' was edited.",
        "pending": f" An edit to the Skill '{taught.skill}' waits: {accept}",
        "rejected": f" An edit to the Skill '{taught.skill}' was rejected.",
    }
    kept = f"Remembered as lesson {taught.lesson}." if taught.lesson else "Kept as a case."
    return kept + edits.get(taught.edit or "", "")


def tallies(shift: Handover) -> list[str]:
    """What went well, and so gets no lines of its own."""
    passed, confirmed = shift.passed_count, shift.confirmation_count
    lines = [f"{counted(passed, 'release')} passed the gate"] * bool(passed)
    return lines + [f"{counted(confirmed, 'answer')} confirmed as right"] * bool(confirmed)


def model_lines(shift: Handover) -> list[str]:
    each = (f"{name}: {counted(spend.calls, 'call')}, {money(spend.dollars)}" for name, spend in shift.models.items())
    total = f"Models since {minute_of(shift.since)}: {spend_text(shift.spend)}"
    total += f" ({'; '.join(each)})" if len(shift.models) > 1 else ""
    return [total] + [savings_text(shift.savings)] * bool(shift.savings.workflows)
