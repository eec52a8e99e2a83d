"""What earlier fixes, this agent's and others', say about a device. It only reorders what is allowed anyway."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from housecall.core.actions import Action
from housecall.core.errors import why_failed
from housecall.core.fixes import Fix
from housecall.core.trajectories import Hit, Situation
from housecall.recovery.trajectories import subtask, trials_in
from housecall.recovery.trials import Track, Trial, trials_of

if TYPE_CHECKING:
    from housecall.memory.library import Memory

MOST_RUNS = 200  # of one device; older ones have faded, or been overruled by these
MOST_HITS = 10
PATIENCE = 20.0  # seconds, enough to load the embedder on a busy machine; after that the fix goes on unadvised

T = TypeVar("T")


@dataclass
class _Recalled:
    """Read once for each fix, so that its moves agree with each other."""

    fix: str = ""
    history: list[Trial] | None = None
    shared: dict[str, list[Trial]] = field(default_factory=dict)
    hits: dict[str, list[Hit]] = field(default_factory=dict)
    receipts: list[str] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)  # by source; one that failed is not asked again


class Experience:
    """With neither a history nor a memory, it knows only the fix in hand."""

    def __init__(
        self,
        history: Callable[[], Iterable[Fix]] | None = None,
        memory: "Memory | None" = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        *,
        consumer: str = "",
        warning: str = "",
    ) -> None:
        self._history, self._memory, self._clock, self._consumer = history, memory, clock, consumer
        self._warning, self._recalled = warning, _Recalled()

    async def track(self, fix: Fix, device: str, actions: Mapping[str, Action]) -> Track:
        known, history, memory = self._for(fix), self._history, self._memory
        if history and known.history is None:
            known.history = await self._read(
                known, "The history", lambda: [one for old in history() if old.id != fix.id for one in trials_of(old)]
            )
        if memory and device not in known.shared:
            tasks = [subtask(action, device) for action in actions]
            runs = await self._read(known, "Memory", lambda: memory.latest(MOST_RUNS, tasks=tasks))
            known.shared[device] = [one for run in reversed(runs) for one in trials_in(run.task, run.steps)]
        trials = (*known.shared.get(device, ()), *(known.history or ()), *trials_of(fix))
        return Track((each for each in trials if each.device == device), actions, self._clock())

    async def remedies(self, fix: Fix, action: str, device: str, actions: Mapping[str, Action]) -> set[str]:
        """The recovery steps that this action has needed, here or on a like device."""
        await self.track(fix, device, actions)
        known = self._for(fix)
        found = [one for hit in await self._hits(fix, action, device) for one in trials_in(hit.task, hit.steps)]
        trials = (*found, *known.shared.get(device, ()), *(known.history or ()))
        return {each.remedy for each in trials if each.action == action and each.remedy}

    async def followed(self, fix: Fix, action: str, device: str, remedy: str = "") -> None:
        """Note that advice changed a choice, so that the runs which gave it hear how the fix ended."""
        for hit in await self._hits(fix, action, device):
            taught = any(each.remedy == remedy for each in trials_in(hit.task, hit.steps))
            if hit.receipt and (taught if remedy else hit.task == subtask(action, device)):
                self._for(fix).receipts.append(hit.receipt)

    def noted(self, fix: Fix) -> Fix:
        """The fix with the receipts and warnings that consulting has given so far."""
        known = self._for(fix)
        warnings = filter(None, (*fix.warnings, self._warning, *known.warnings.values()))
        receipts = (*fix.receipts, *known.receipts)
        return fix.model_copy(
            update={"warnings": tuple(dict.fromkeys(warnings)), "receipts": tuple(dict.fromkeys(receipts))}
        )

    def _for(self, fix: Fix) -> _Recalled:
        if self._recalled.fix != fix.id:
            self._recalled = _Recalled(fix.id)
        return self._recalled

    async def _hits(self, fix: Fix, action: str, device: str) -> list[Hit]:
        known, memory, task = self._for(fix), self._memory, subtask(action, device)
        if memory and task not in known.hits:
            situation = Situation(task=task, consumer=self._consumer)
            known.hits[task] = await self._read(known, "Memory", lambda: memory.search(situation, MOST_HITS))
        return known.hits.get(task, [])

    async def _read(self, known: _Recalled, source: str, read: Callable[[], list[T]]) -> list[T]:
        if source in known.warnings:
            return []
        try:
            return await asyncio.wait_for(asyncio.to_thread(read), PATIENCE)
        except Exception as error:  # noqa: BLE001 - advice must never cost a fix
            known.warnings[source] = f"{source} was not consulted. {why_failed(error)}"
            return []
