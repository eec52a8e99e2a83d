"""A corpus of any size, assembled from real text. The runs are not real: their tasks and steps are drawn apart.

Tasks are people's wordings of ALFWorld's goals, and the routing set's questions. Actions are the `kubectl` commands
of the Kubernetes cases. An observation is a passage of those cases' output or logs, and then two more lines of them
and a request id, so that no two observations are the same text and each has its own row in the index.

Embedding a million observations would take five hours. The embedder reads only an observation's opening, so openings
come from a pool, and each is embedded once: the vectors are the real model's, but they repeat.
"""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np

from housecall.core.trajectories import Situation, Turn
from housecall.memory.index.vectors import TOKENS
from housecall.memory.rows import cleaned
from housecall.ml.embedder import DIMENSIONS, Embedder

STEPS = (5, 25)  # in a run
LONGEST_LINE = 200
HELD_OUT = 0.1  # of the commands, and as many openings again, are only ever searched for
OPENING_ENDS = "\n| "


@dataclass(frozen=True)
class Corpus:
    tasks: list[str]
    openings: list[str]
    actions: list[str]
    lines: list[str]
    new_openings: list[str]
    new_actions: list[str]

    def run(self, number: int) -> dict:
        rng = random.Random(number)
        steps = [
            {"observation": self._observation(rng, rng.choice(self.openings)), "action": rng.choice(self.actions)}
            for _ in range(rng.randint(*STEPS))
        ]
        task = rng.choice(self.tasks)
        return {"id": str(number), "task": task, "producer": f"agent-{number % 8}", "success": True, "steps": steps}

    def walks(self, runs: int, count: int, steps: int, seed: int) -> Iterator[list[Situation]]:
        """Consumers, each with a stored task reworded, and with observations and actions that no stored run has."""
        rng = random.Random(seed)
        for walk in range(count):
            task = f"Job {seed}-{walk}: {self.run(rng.randrange(runs))['task']}"
            turns = [
                Turn(
                    observation=self._observation(rng, f"{walk}.{place} {rng.choice(self.new_openings)}"),
                    action=f"{rng.choice(self.new_actions)} --request-timeout={rng.randrange(1000)}s",
                )
                for place in range(5 + steps)
            ]
            yield [
                Situation(task=task, recent=tuple(turns[:place]), observation=turns[place].observation)
                for place in range(5, 5 + steps)
            ]

    def _observation(self, rng: random.Random, opening: str) -> str:
        start = rng.randrange(len(self.lines) - 1)
        return OPENING_ENDS.join([opening, *self.lines[start : start + 2], f"request {rng.getrandbits(48):012x}"])


def load(data: Path, model: Embedder, tasks: int, openings: int, actions: int) -> Corpus:
    """With at most so many distinct texts of each kind."""
    rng = random.Random(0)
    goals = {goal for row in _rows(data / "alfworld" / "plans.jsonl") for goal in row["human_goals"]}
    goals |= {row["query"] for row in _rows(data / "routing" / "outcomes.jsonl")}
    commands, lines = set(), {}
    for case in sorted((data / "kubernetes").glob("*/commands.json")):
        recorded = json.loads(case.read_bytes())
        commands.update(recorded)
        logs = [each.read_text(errors="replace") for each in sorted(case.parent.glob("logs/*.log"))]
        for text in (*map(str, recorded.values()), *logs):
            lines |= dict.fromkeys(" ".join(each.split())[:LONGEST_LINE] for each in text.splitlines()[:200])
    kept = [each for each in lines if each]
    known = rng.sample(sorted(commands), len(commands))
    new_actions, known = known[: (cut := int(len(known) * HELD_OUT))], known[cut:]
    drawn = _openings(kept, openings + 300, model, rng)
    chosen = rng.sample(sorted(goals), min(tasks, len(goals)))
    return Corpus(chosen, drawn[:openings], known[:actions], kept, drawn[openings:], new_actions)


def _openings(lines: Sequence[str], count: int, model: Embedder, rng: random.Random) -> list[str]:
    """Each fills what the embedder reads of an observation, and no two are alike in that."""
    most = TOKENS["observations"]
    found: dict[tuple[int, ...], str] = {}
    for start in rng.sample(range(len(lines)), len(lines)):
        for end in range(start + 1, start + 10):
            if len(tokens := model._tokens(text := cleaned(" ".join(lines[start:end])), most + 1)) > most:
                found.setdefault(tuple(tokens[: most - 1]), text)
                break
        if len(found) == count:
            break
    return list(found.values())


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


class Remembering:
    """The real model, with its vectors kept in a file. It builds the corpus, and is never timed."""

    def __init__(self, model: Embedder, path: Path) -> None:
        self._model, self._path = model, path
        self._known: dict[str, np.ndarray] = {}
        if path.exists():
            with np.load(path) as saved:
                self._known = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))

    def embed(self, texts: Sequence[str], most_tokens: int) -> np.ndarray:
        read = [each.partition(OPENING_ENDS)[0] if most_tokens == TOKENS["observations"] else each for each in texts]
        keys = [blake2b(f"{most_tokens} {each}".encode(), digest_size=12).hexdigest() for each in read]
        new = {key: text for key, text in zip(keys, read, strict=True) if key not in self._known}
        self._known |= zip(new, self._model.embed(list(new.values()), most_tokens), strict=True)
        return np.array([self._known[key] for key in keys], np.float32).reshape(-1, DIMENSIONS)

    def save(self) -> None:
        np.savez(self._path, keys=np.array(list(self._known)), vectors=np.array(list(self._known.values())))
