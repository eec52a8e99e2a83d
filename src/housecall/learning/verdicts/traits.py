"""What sets a gate or a finding apart, in words that name no service."""

from collections.abc import Mapping

from housecall.core.gate import Comparison, GateReport
from housecall.core.inspection import SEVERITIES, Finding

NOTICEABLE = 0.03  # a smaller difference, as a share of the baseline, sets nothing apart
ALIKE = 2.0  # sizes within this factor of each other are the same trouble
TOO_LITTLE = "too little seen"


def gate_traits(report: GateReport) -> dict[str, float]:
    """Each signal that got worse, and by how much. Tolerances play no part, so an edit leaves the traits alone."""
    traits: dict[str, float] = {}
    telling = [each for each in report.comparisons if _differs(each)]
    wholes = {each.signal for each in telling if not each.part and each.view == "own"}
    for each in telling:
        if each.signal not in wholes or (not each.part and each.view == "own"):
            name = f"{each.signal}: {each.metric}" if each.signal in ("logs", "custom") else each.signal
            traits[name] = max(traits.get(name, 0.0), float(f"{_size(each):.3g}"))
    return traits or ({TOO_LITTLE: 1.0} if report.verdict == "hold" and report.wait and report.requests else {})


def _differs(found: Comparison) -> bool:
    if found.status in ("worse", "suspect"):
        return True
    if found.at_best is None:  # restarts and log lines, which are counted
        return found.signal in ("restarts", "logs") and found.canary > ALIKE * found.baseline
    return shown_harm(found) > NOTICEABLE * abs(found.baseline)


def shown_harm(found: Comparison) -> float:
    """How much worse the canary is, however lucky the sampling was."""
    level = found.canary if found.at_best is None else found.at_best
    return max((level - found.baseline) * (-1 if found.allowed < found.baseline else 1), 0.0)


def _size(found: Comparison) -> float:
    gap = abs(found.canary - found.baseline)
    return gap if found.unit in ("share", "hourly") or not found.baseline else gap / abs(found.baseline)


def finding_traits(finding: Finding) -> dict[str, float]:
    """A disk's or a certificate's name is as much one service's own as the service's name is. An error's is not."""
    subject = f": {finding.subject}" if finding.kind == "risk.log" else ""
    measured = f": {finding.evidence[0].query.partition('{')[0]}" if finding.kind == "risk.anomaly" else ""
    return {f"{finding.check}{subject}{measured}": 1.0 + SEVERITIES.index(finding.severity)}


def alike(one: Mapping[str, float], other: Mapping[str, float]) -> bool:
    same = bool(one) and one.keys() == other.keys()
    return same and all(max(one[name], other[name]) <= ALIKE * min(one[name], other[name]) for name in one)
