"""Give a finding the verdict that its check holds for it."""

from collections.abc import Sequence

from housecall.core.globs import fits
from housecall.core.inspection import SEVERITIES, Finding, Level
from housecall.core.verdicts import Regrade


def regraded(finding: Finding, level: Level, verdicts: Sequence[Regrade]) -> Finding:
    """The first that fits decides."""
    entry = next((each for each in verdicts if _is_for(each, finding) and _covers(each, finding, level)), None)
    if entry is None:
        return finding
    severity = finding.severity if entry.verdict == "noise" else entry.verdict
    return finding.model_copy(update={"severity": severity, "verdict": entry.verdict, "note": entry.note})


def _is_for(entry: Regrade, finding: Finding) -> bool:
    return (
        fits(finding.component, entry.component)
        and fits(finding.namespace, entry.namespace)
        and fits(finding.subject, entry.subject)
    )


def _covers(entry: Regrade, finding: Finding, level: Level) -> bool:
    """Raising a finding hides nothing. Playing one down holds only while it is no worse than what was judged."""
    graveness = SEVERITIES.index(finding.severity)
    if entry.verdict in SEVERITIES[graveness:]:
        return True
    return (
        graveness <= SEVERITIES.index(entry.up_to)
        and (entry.below_size is None or level.size < entry.below_size)
        and set(level.parts) <= set(entry.including)
    )
