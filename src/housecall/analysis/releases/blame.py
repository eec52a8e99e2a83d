"""Whether what got worse since the start is the release's doing.

A comparison with a running baseline needs none of this: what hits both versions cancels.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from housecall.analysis.releases.pairs import Pair
from housecall.analysis.releases.units import written
from housecall.analysis.releases.weighing import Weighed
from housecall.core.gate import Comparison, Status

SHARED = 0.5  # of a rise must show on the old version too, for it to be no news about the new one


@dataclass(frozen=True)
class Control:
    """Before against after, for the old version or for a service that the released one calls."""

    pair: Pair
    weighed: Weighed
    name: str
    is_baseline: bool

    @property
    def troubled(self) -> bool:
        return self.pair.whole and self.weighed.status in ("worse", "suspect")

    @property
    def change(self) -> str:
        before, after = (written(level, self.pair.track.unit) for level in (self.weighed.baseline, self.weighed.canary))
        return f"{self.pair.track.signal} went from {before} to {after}"


def excused(found: Comparison, controls: Sequence[Control], released: Collection[str], clean: bool) -> Comparison:
    """`released` are other services released meanwhile. `clean`: the canary's own requests were seen to succeed."""
    if found.status not in ("worse", "suspect", "unsure") or found.signal not in ("errors", "latency", "logs"):
        return found
    baseline = [control for control in controls if control.is_baseline]
    if sharing := next((control for control in baseline if _shares(control, found)), None):
        return _as(found, "shared", f"On {sharing.name} too, {sharing.change}, so this is not the release's.")
    if found.status == "unsure":
        return found
    if dependency := next((control for control in controls if control.troubled and not control.is_baseline), None):
        why = f"It calls {dependency.name}, whose {dependency.change}. That may be the cause, or an effect."
        return _as(found, "suspect", why)
    if found.view == "callers" and clean and found.part in released:
        return _as(
            found, "suspect", f"But {found.part} was released too, and the canary itself reports no more errors."
        )
    return found


def _shares(control: Control, found: Comparison) -> bool:
    weighed, track = control.weighed, control.pair.track
    if track.signal != found.signal or track.unit != found.unit:
        # A stall shows as latency in the service, and as timeouts in its callers and its log.
        return control.troubled and found.status != "unsure" and found.signal != "latency"
    relevant = control.pair.whole or found.part in dict(control.pair.parts).values()
    rise = found.canary - found.baseline
    return relevant and found.canary > found.allowed and weighed.canary - weighed.baseline >= SHARED * rise


def _as(found: Comparison, status: Status, why: str) -> Comparison:
    # A summary may end in a line of the log, which our words must not seem to be part of.
    summary = f"{found.summary} ({why})" if found.signal == "logs" else f"{found.summary} {why}"
    return found.model_copy(update={"status": status, "summary": summary, "more": None})
