"""Give stored runs their vectors. Until a run has them, it is found by its words."""

from collections.abc import Callable, Sequence

import numpy as np

from housecall.memory.index.vectors import NAME, Numbers
from housecall.store.chunks import Chunks, Entry, in_groups

STEPS_AT_ONCE = 500  # a few seconds' work, which is all that an interruption loses

Encode = Callable[[str, Sequence[str]], Numbers]


def embed(chunks: Chunks, entries: Sequence[Entry], encode: Encode, progress: Callable[[str], None]) -> None:
    done = 0
    for group in in_groups(entries, STEPS_AT_ONCE):
        progress(f"Embedding run {done + 1:,} of {len(entries):,}")
        runs = list(chunks.contents(group, NAME))
        tasks = encode("tasks", [each.task for each in runs])
        observations = encode("observations", [text for each in runs for text in each.observations])
        actions = encode("actions", [text for each in runs for text in each.actions])
        made, start = {}, 0
        for task, run in zip(tasks, runs, strict=True):
            own = slice(start, start := start + run.entry.length)
            made[run.entry.number] = np.vstack([task, observations[own], actions[own]]).tobytes()
        chunks.put_vectors(NAME, made)
        done += len(group)
