"""Give a finding the engineer's verdict, by adding it to the check that made the finding."""

from housecall.agents.inspection.ledger import WORSE_SIZE
from housecall.agents.inspection.sightings import severity_of
from housecall.core.bundle import Bundle
from housecall.core.globs import escape
from housecall.core.inspection import Tracked
from housecall.core.proposals import Files
from housecall.core.report import Run
from housecall.core.verdicts import Regrade, Ruling
from housecall.learning.verdicts.cases import replayed, sighted, verdict_on
from housecall.learning.verdicts.trials import NoEditError
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import Pool


def regrade(ruling: Ruling, run: Run, bundle: Bundle, pool: Pool) -> tuple[str, Files, str]:
    """The Skill, its new text, and what the edit does."""
    if (tracked := sighted(ruling, run, bundle, pool)) is None:
        raise NoEditError("Today's Skills no longer make this finding, so there is no check to edit.")
    finding = tracked.finding
    if verdict_on(finding) == ruling.verdict:
        raise NoEditError(f"The Skills already call this finding {ruling.verdict}.")
    check = next(each for each in pool.get(finding.skill).checks if each.id == finding.check)
    entry = _entry(ruling, tracked)
    others = [each for each in check.verdicts if _reach(each) != _reach(entry)]
    files = edited(pool, finding.skill, Edit(checks=(check.model_copy(update={"verdicts": (entry, *others)}),)))
    if replayed(ruling, run, bundle, pool.with_files(finding.skill, files)) != ruling.verdict:
        raise NoEditError(f"No sound edit exists: another check than {check.id} decides this finding.")
    where = f"this finding on {finding.component}" if entry.component else "this error on any service"
    until = ", unless it gets materially worse" if ruling.verdict != "critical" else ""
    return finding.skill, files, f"The check {check.id} calls {where} {ruling.verdict}{until}."


def _entry(ruling: Ruling, tracked: Tracked) -> Regrade:
    """An error's text sets it apart wherever it is logged. A disk or a level means something else on each service."""
    finding, level = tracked.finding, tracked.level
    anywhere = finding.kind == "risk.log" and bool(finding.subject)
    reach = {
        "component": "" if anywhere else finding.component,
        "namespace": finding.namespace,
        "subject": finding.subject,
    }
    fields: dict[str, object] = {name: escape(value) for name, value in reach.items() if value}
    severity = severity_of(level.score)
    if ruling.verdict != "critical":  # even a raised one must not hide what is graver still
        size = float(f"{level.size * WORSE_SIZE:.3g}")
        fields |= {"up_to": severity, "below_size": size if size > 0 else None, "including": level.parts}
    return Regrade.model_validate(fields | {"verdict": ruling.verdict, "note": " ".join(ruling.note.split())})


def _reach(entry: Regrade) -> tuple[object, ...]:
    return entry.component, entry.namespace, entry.subject
