"""How long a search takes as the memory grows, and whether it finds what exact search does.

    python -m benchmarks.memory.scale --data DIR [--cache DIR] [--quick] [--json]

A search is `Memory.search` on SQLite: redaction, embedding, the first stage, reranking and writing the receipts.
`scale_corpus` says how the runs are made. With --cache, the vectors and the built memories are used again.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import accumulate, count, takewhile
from pathlib import Path

import numpy as np

from benchmarks.memory import scale_corpus
from benchmarks.memory.scale_corpus import Corpus, Remembering
from benchmarks.memory.scale_exact import recalls
from housecall.core.trajectories import Situation
from housecall.memory import Memory, open_memory
from housecall.memory.index.keeping import Index, index_of
from housecall.ml import embedder
from housecall.store.chunks import Chunks

SIZES, QUICK_SIZES = (10_000, 100_000, 1_000_000), (3_000,)
TARGET_SIZE = 100_000
POOLS, QUICK_POOLS = (4_000, 15_000, 4_000), (150, 400, 200)  # distinct tasks, openings and actions
WALKS, QUICK_WALKS = 100, 20
STEPS_A_WALK = 3


def measure(
    quick: bool, data: Path, cache: Path | None = None, sizes: Sequence[int] | None = None
) -> dict[str, float | int | list]:
    with ExitStack() as stack:
        cache = cache or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        models = embedder.pull(cache / "model").parent
        model = embedder.load(cache / "model")
        corpus = scale_corpus.load(data, model, *(QUICK_POOLS if quick else POOLS))
        vectors = Remembering(model, cache / "vectors.npz")
        growth = []
        for size in sizes or (QUICK_SIZES if quick else SIZES):
            home = cache / f"{'quick' if quick else 'home'}-{size}"
            runs = _build(home, size, corpus, vectors)
            if not (home / "models").exists():
                (home / "models").symlink_to(models.resolve())
            growth.append(_figures(home, runs, corpus, model, QUICK_WALKS if quick else WALKS))
            if size <= TARGET_SIZE:  # the reference holds every step's vectors as floats
                walks = corpus.walks(runs, QUICK_WALKS if quick else WALKS, 1, seed=2)
                growth[-1] |= recalls(home, [corpus.run(each) for each in range(runs)], [*walks], vectors)
            vectors.save()
            print(json.dumps(growth[-1]), file=sys.stderr)
    headline = min(growth, key=lambda each: abs(each["chunks"] - TARGET_SIZE))
    named = {"search_chunks": "chunks", "search_p95_ms": "cold_p95_ms", "search_running_p95_ms": "running_p95_ms"}
    named |= {"recall_at_20": "recall_at_20"}
    return {name: headline.get(key) for name, key in named.items()} | {"search_growth": growth}


def _build(home: Path, size: int, corpus: Corpus, vectors: Remembering) -> int:
    """Through `Memory.add`, as a user's runs arrive. Says how many runs that takes."""
    lengths = accumulate(len(corpus.run(number)["steps"]) for number in count())
    runs = 1 + sum(1 for _ in takewhile(lambda total: total < size, lengths))
    if not (done := home / f"built-{runs}").exists():
        shutil.rmtree(home, ignore_errors=True)
        with open_memory(home) as memory:
            memory.embedder = vectors
            memory.add(map(corpus.run, range(runs)))
        done.touch()
    return runs


def _figures(home: Path, runs: int, corpus: Corpus, model: embedder.Embedder, walks: int) -> dict:
    with open_memory(home) as memory:
        memory.store.database.serve()  # as in the server
        memory.embedder = timed = _Timed(model)
        memory.search(Situation(task="warm up"))
        folder = index_of(home, memory.space).folder
        began = time.perf_counter()
        segments = Index(folder).current(Chunks(memory.store.database, memory.space))
        figures = {"load_s": time.perf_counter() - began, "load_average": os.getloadavg()[0]}
        figures |= {
            "chunks": sum(each.size for each in segments),
            "distinct_observations": len(
                np.unique(np.concatenate([each.fields["observations"].keys for each in segments]))
            ),
            "index_mb": sum(each.stat().st_size for each in folder.iterdir()) / 1e6,
        }
        del segments
        searches = np.array(
            [
                [_search(memory, timed, each) for each in walk]
                for walk in corpus.walks(runs, walks, STEPS_A_WALK, seed=1)
            ]
        )
        # A walk's first search embeds its task, observation and last two actions; the later ones, one new step.
        for name, chosen in (("cold", searches[:, 0]), ("running", searches[:, 1:].reshape(-1, 3))):
            figures |= {f"{name}_p{share}_ms": np.percentile(chosen[:, 0], share) for share in (50, 95)}
            figures[f"{name}_embedding_p50_ms"] = np.median(chosen[:, 1])
        figures["answered"] = searches[:, :, 2].mean()
        memory.embedder = None
        words = [_search(memory, timed, walk[0])[0] for walk in corpus.walks(runs, walks, 1, seed=1)]
        figures["words_only_p95_ms"] = np.percentile(words, 95)
        memory.embedder = model
        figures |= _changes(memory, corpus.run(0) | {"id": "one-more", "task": "One more run"})
    return {name: round(float(value), 3) if isinstance(value, float) else value for name, value in figures.items()}


def _search(memory: Memory, model: "_Timed", situation: Situation) -> tuple[float, float, bool]:
    """Milliseconds in all and in the embedder, and whether there was a hit."""
    model.seconds, began = 0.0, time.perf_counter()
    hits = memory.search(situation)
    return (time.perf_counter() - began) * 1000, model.seconds * 1000, bool(hits)


def _changes(memory: Memory, run: dict) -> dict[str, float]:
    began = time.perf_counter()
    memory.add([run])
    added = time.perf_counter() - began
    memory.delete(run["id"])
    return {"add_one_s": added}


class _Timed:
    def __init__(self, model: embedder.Embedder) -> None:
        self._model, self.seconds = model, 0.0

    def embed(self, texts: Sequence[str], most_tokens: int) -> np.ndarray:
        began = time.perf_counter()
        vectors = self._model.embed(texts, most_tokens)
        self.seconds += time.perf_counter() - began
        return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", metavar="DIR", type=Path, required=True, help="holds alfworld, kubernetes, routing")
    parser.add_argument("--cache", metavar="DIR", type=Path, help="keeps vectors and built memories (4 GB)")
    parser.add_argument("--sizes", metavar="CHUNKS", type=int, nargs="+")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures = measure(options.quick, options.data, options.cache, options.sizes)
    print(json.dumps(figures, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
