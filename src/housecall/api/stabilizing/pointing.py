"""The step that leads from an overload's diagnosis to the stabiliser. No device is asked anything."""

from housecall.control.live.settings import StabilizeSettings
from housecall.core.config import Settings
from housecall.core.phrases import first_few
from housecall.core.report import Cause, Report

SURE = 0.4  # a fact's strength, as the built-in check for an overload asks it
MOST_NAMED = 5  # services in one command
# Errors and CPU are not among them: a failing service is sent more by its callers' retries.
_STRAIN = {"metric.saturation", "metric.throttling", "metric.latency"}


def with_stabilizer(report: Report, settings: Settings) -> Report:
    """Only where a service of the trouble has knobs. Raises ConfigError."""
    if not report.causes or not _is_overloaded(report, first := report.causes[0]):
        return report
    services = settings.section("stabilize", StabilizeSettings).services
    troubled = (first.component, *first.affected, *(each.component for each in report.causes[1:]))
    if not (names := [name for name in dict.fromkeys(troubled) if name in services and services[name].knobs]):
        return report
    # A large fleet is not handed over whole for the sake of a few.
    chosen = "".join(f" --service {name}" for name in names[:MOST_NAMED]) if len(services) > 2 * MOST_NAMED else ""
    step = f"Meanwhile, stabilise {first_few(names)}. It asks before it acts: `housecall stabilize --apply{chosen}`."
    first = first.model_copy(update={"next_steps": (step, *first.next_steps)})
    return report.model_copy(update={"causes": (first, *report.causes[1:])})


def _is_overloaded(report: Report, cause: Cause) -> bool:
    """More work comes than it can do. Where a fix is offered, a queue alone is that fault's doing."""
    if any(each.source == "changes" for each in cause.evidence):  # more replicas of a bad release help nobody
        return False
    own = [each for each in report.facts if each.component == cause.component and each.strength >= SURE]
    kinds = {each.kind for each in own}
    if any(each.kind == "metric.traffic" and each.details.get("direction") == "rose" for each in own):
        return not kinds.isdisjoint(_STRAIN)
    return "metric.saturation" in kinds and report.offer is None
