"""Investigations in the memory: consulted before a model looks, stored after, and settled by an engineer's word.

No failure here costs more than a warning. The memory is imported only once there is something to do with it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from housecall.core.config import Settings
from housecall.core.errors import why_failed
from housecall.core.report import Explanation, Report, Run
from housecall.core.trajectories import Hit, Situation
from housecall.memory.settings import MemorySettings
from housecall.store import Store, has_store

if TYPE_CHECKING:
    from housecall.memory.library import Memory

MOST_HITS = 3

log = logging.getLogger(__name__)


@dataclass
class Precedents:
    config: Path | str | None
    home: Path
    warnings: list[str] = field(default_factory=list)

    def recall(self, situation: Situation) -> list[Hit]:
        with self._warning("Memory was not consulted."):
            if (chosen := self._chosen()).enabled and has_store(self.home):
                with self._open(chosen) as memory:
                    return memory.search(situation.model_copy(update={"consumer": chosen.producer}), MOST_HITS)
        return []

    def keep(self, run: Run, said: Explanation) -> None:
        from housecall.agents.reasoning.precedents import trajectory_of

        if self.warnings:  # one is enough
            return
        with self._warning("This investigation was not added to memory."):
            if (chosen := self._chosen()).enabled and (trajectory := trajectory_of(run, said, chosen.producer)):
                with self._open(chosen) as memory:
                    memory.add([trajectory])

    def _chosen(self) -> MemorySettings:
        return Settings.load(self.config, self.home).section("memory", MemorySettings)

    @contextmanager
    def _open(self, chosen: MemorySettings) -> Iterator["Memory"]:
        from housecall.memory.library import open_space

        with open_space(self.home, chosen.space) as memory:
            yield memory

    @contextmanager
    def _warning(self, lost: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - the result stands without the memory
            self.warnings.append(f"{lost} {why_failed(error)}")


def settle(store: Store, home: Path, run_id: str) -> None:
    """Make a run's investigation a success if, and only while, an engineer's word agrees with its cause."""
    try:
        if (spaces := store.trajectories.spaces()) and isinstance(run := store.runs.get(run_id), Report):
            _settle(store, home, run, spaces)
    except Exception as error:  # noqa: BLE001 - the engineer's word is stored, whatever becomes of this
        log.warning("The memory was not told of this. %s", why_failed(error))


def _settle(store: Store, home: Path, run: Report, spaces: list[str]) -> None:
    said = run.explanation or next((each.explanation for each in store.conversations.of(run.id)), None)
    if not said or not said.lookups or not run.causes:
        return
    from housecall.agents.reasoning.precedents import run_name
    from housecall.memory.library import Memory

    words = [each for each in store.corrections.of_run(run.id) if not each.finding]
    right = bool(words) and max(words, key=lambda each: each.created_at).answer == run.causes[0].component
    # The run may have been made under another configuration, so it is looked for and not assumed.
    for space in spaces:
        producers = [
            name for names in store.trajectories.named(space, run_name(run.id), None).values() for name in names
        ]
        for producer in producers:
            memory = Memory(store, home, space)
            if (stored := memory.get(run_name(run.id), producer)) and stored.success != right:
                memory.add([stored.model_copy(update={"success": right})])
            if words and said.receipts:
                memory.report(said.receipts, right, consumer=producer)
