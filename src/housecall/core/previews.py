"""A dry run: what a fix would do, and what the policy says of it. It is never stored."""

from typing import Literal

from housecall.core.fixes import Change, Fix, Step
from housecall.core.records import Record


class Foreseen(Record):
    step: Step
    change: Change | None = None  # None if the device cannot say, or an earlier step's output is needed
    # reads: it changes nothing. unknown: it cannot be said yet.
    permission: Literal["allowed", "needs_approval", "forbidden", "reads", "unknown"]
    reason: str = ""
    trouble: str = ""  # what the device has against it now, which a replan may get round
    lines: str = ""  # what to add to the configuration to allow it
    calls: dict[str, tuple[str, ...]] = {}  # what each strategy would send


class Preview(Record):
    """A dry run: what a fix would do, and what the policy says of each step."""

    fix: Fix
    steps: tuple[Foreseen, ...]
    warnings: tuple[str, ...] = ()
    obstacle: str = ""  # why it cannot be carried out

    @property
    def possible(self) -> bool:
        return not self.obstacle
