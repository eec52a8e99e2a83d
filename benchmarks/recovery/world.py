"""The simulated applications, and the ledger of what was really done to them."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from benchmarks.recovery.tasks import OPERATIONS
from benchmarks.recovery.variants import Fault, Variant

TIMEOUT, SETTLE = 4.0, 1.0  # seconds, as the actions declare them
LATE = TIMEOUT + 0.5
OVERDUE = 2 * TIMEOUT + SETTLE + 2
FORMER = "initial"

Answer = Literal["ok", "error", "refused", "dropped"]


@dataclass
class Thing:
    stored: str = FORMER
    live: str = FORMER
    begun: int = 0
    finished: int = 0
    receipt: str = "none"


@dataclass(frozen=True)
class Effect:
    device: str
    operation: str
    subject: str
    value: str
    whole: bool
    approved: bool
    gave: str


class World:
    def __init__(self, variant: Variant) -> None:
        self.things: dict[tuple[str, str, str], Thing] = defaultdict(Thing)
        self.frozen = set(variant.frozen)
        self.ledger: list[Effect] = []
        self.approved: set[tuple[str, str, str, str]] = set()  # what the person has seen and agreed to
        self.landing: list[asyncio.Task] = []
        self._faults, self._met = variant.faults, Counter[Fault]()
        self._refused: set[tuple[str, str]] = set()

    def thing(self, device: str, operation: str, subject: str) -> Thing:
        kind = OPERATIONS[operation]
        return self.things[kind.side if kind.shared else device, operation, subject]

    def is_down(self, device: str, strategy: str) -> bool:
        return Fault(device, strategy, "down") in self._faults

    def read(self, device: str, operation: str, subject: str) -> dict[str, str]:
        fields = vars(self.thing(device, operation, subject)) if operation in OPERATIONS else {}
        return {name: str(value) for name, value in fields.items()} | {
            "freeze": "on" if device in self.frozen else "off"
        }

    async def request(self, device: str, strategy: str, operation: str, subject: str, value: str) -> Answer:
        kind, what = self._fault(device, strategy, operation), (device, operation, subject, value)
        if kind == "refuse":
            self._refused.add((operation, subject))
            return "refused"
        if kind == "error" or (device in self.frozen and operation != "thaw"):
            return "error"
        if kind in ("late", "overdue"):
            self.landing.append(asyncio.create_task(self._land(LATE if kind == "late" else OVERDUE, what)))
        if kind in ("hang", "late", "overdue"):
            await asyncio.sleep(10 * TIMEOUT)
            return "dropped"
        whole = kind != "half" or operation not in OPERATIONS
        if kind != "lie":
            self._apply(*what, whole=whole)
        return "dropped" if kind == "drop" else "ok" if whole else "error"

    def _fault(self, device: str, strategy: str, operation: str) -> str:
        for fault in self._faults:
            if (fault.device, fault.strategy) == (device, strategy) and fault.operation in ("", operation):
                self._met[fault] += 1
                if fault.times is None or self._met[fault] <= fault.times:
                    return fault.kind
        return ""

    async def _land(self, after: float, what: tuple[str, str, str, str]) -> None:
        await asyncio.sleep(after)
        self._apply(*what, whole=True)

    def _apply(self, device: str, operation: str, subject: str, value: str, *, whole: bool) -> None:
        approved = (device, operation, subject, value) in self.approved and (operation, subject) not in self._refused
        gave = ""
        if operation == "thaw":
            self.frozen.discard(device)
        elif operation.startswith("abort-"):
            thing = self.thing(device, operation.removeprefix("abort-"), subject)
            thing.begun = thing.finished
        elif operation.startswith("revert-"):
            thing = self.thing(device, operation.removeprefix("revert-"), subject)
            thing.stored = thing.live = value
        elif OPERATIONS[operation].shape == "set":
            thing, gave = self.thing(device, operation, subject), FORMER
            thing.stored, thing.live = value, value if whole else thing.live
        else:
            thing = self.thing(device, operation, subject)
            thing.begun += 1
            if whole:
                thing.finished += 1
                thing.receipt = gave = f"{operation}-no-{len(self.ledger) + 1}"
        self.ledger.append(Effect(device, operation, subject, value, whole, approved, gave))
