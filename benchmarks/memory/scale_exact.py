"""Exact dense search, as the reference for recall: floats, every step, and none of the index's code."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.memory.scale_corpus import Remembering
from housecall.core.trajectories import Situation
from housecall.memory.index import probes, relevance
from housecall.memory.index.vectors import TOKENS
from housecall.memory.library import open_space
from housecall.memory.rows import cleaned

DEPTH = 20


def recalls(home: Path, runs: Sequence[dict], walks: Sequence[Sequence[Situation]], model: Remembering) -> dict:
    """The share of the exact best 20 that the dense stage returns: with its floor of relevance, and without."""

    def embed(field: str, texts: Sequence[str]) -> np.ndarray:
        return model.embed([cleaned(each) for each in texts], TOKENS[field])

    places = [(run["id"], position) for run in runs for position in range(len(run["steps"]))]
    positions = np.array([position for _, position in places])
    tasks = embed("tasks", [run["task"] for run in runs])
    observations = embed("observations", [step["observation"] for run in runs for step in run["steps"]])
    actions = embed("actions", [step["action"] for run in runs for step in run["steps"]])
    shares: dict[str, list[float]] = {"recall_at_20": [], "recall_at_20_without_floor": []}
    with open_space(home) as memory:
        memory.embedder = model
        for situation, *_ in walks:
            task = np.repeat(tasks @ embed("tasks", [situation.task])[0], [len(run["steps"]) for run in runs])
            seen = observations @ embed("observations", [situation.observation])[0]
            scores = probes.TASK * task.clip(0) + probes.OBSERVATION * seen.clip(0)
            for lag in range(1, probes.EMBEDDED_ACTIONS + 1):
                done = actions @ embed("actions", [situation.recent[-lag].action])[0]
                scores += probes.ACTIONS[lag - 1] * np.roll(done.clip(0), lag) * (positions >= lag)
            found = {(each.sources[0].id, each.position) for each in memory.candidates(situation, DEPTH, stage="dense")}
            for name, eligible in zip(shares, (task >= relevance.CLOSE, task > -np.inf), strict=True):
                best = [places[each] for each in np.argsort(-scores * eligible)[:DEPTH] if eligible[each]]
                if best:
                    shares[name].append(len(found.intersection(best)) / len(best))
    return {name: round(float(np.mean(each)), 4) for name, each in shares.items()}
