"""How long a search takes as the memory grows, and whether it finds what exact search does.

    python -m benchmarks.memory.scale --data DIR [--cache DIR] [--quick] [--json]

A search is `Memory.search` on SQLite: redaction, embedding, the first stage, LambdaMART and writing the receipts.
`scale_corpus` says how the runs are made. With --cache, the vectors and the built memories are used again.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import accumulate, count, takewhile
from pathlib import Path

import numpy as np

from benchmarks.memory import learning, scale_corpus
from benchmarks.memory.scale_corpus import Corpus, Remembering
from benchmarks.memory.scale_exact import recalls
from housecall.core.trajectories import Situation
from housecall.memory.index.keeping import Index, index_of
from housecall.memory.library import Memory, open_space
from housecall.ml import embedder
from housecall.store.chunks import Chunks

SIZES, QUICK_SIZES = (10_000, 100_000, 1_000_000), (3_000,)
TARGET_SIZE = 100_000
POOLS, QUICK_POOLS = (4_000, 15_000, 4_000), (150, 400, 200)  # distinct tasks, openings and actions
WALKS, QUICK_WALKS = 200, 40
WARMING = 20  # other searches, untimed: a process compiles its patterns and statements as it first needs them
CHANGES = 3
STEPS_A_WALK = 3


def measure(
    quick: bool,
    data: Path,
    cache: Path | None = None,
    sizes: Sequence[int] | None = None,
    walks: int | None = None,
    recall: bool = True,
) -> dict[str, float | int | list]:
    walks = walks or (QUICK_WALKS if quick else WALKS)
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
            vectors.save()
            if not (home / "models").exists():
                (home / "models").symlink_to(models.resolve())
            growth.append(_figures(home, runs, corpus, model, walks))
            if recall and size <= TARGET_SIZE:  # the reference holds every step's vectors as floats
                asked = corpus.walks(runs, walks, 1, seed=2)
                growth[-1] |= recalls(home, [corpus.run(each) for each in range(runs)], [*asked], vectors)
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
        with open_space(home) as memory:
            memory.embedder = vectors
            memory.add(map(corpus.run, range(runs)))
        done.touch()
    return runs


def _figures(home: Path, runs: int, corpus: Corpus, model: embedder.Embedder, walks: int) -> dict:
    with open_space(home) as memory:
        memory.store.database.serve()  # as in the server
        memory.embedder = model
        # The slowest kind, and with no floor, so that every search pays for its receipts.
        ranker = learning.load()["rankers"]["lambdamart"] | {"floor": 0}
        memory.store.rankers.save(memory.space, json.dumps(ranker), datetime.now(UTC))
        figures = _index_figures(memory, corpus.run(0) | {"id": "one-more", "task": "One more run"})
        figures["ranker"] = memory.reranker.learned().kind
        for (situation,) in corpus.walks(runs, WARMING, 1, seed=0):
            memory.search(situation)
        timed = np.array(
            [[_search(memory, each) for each in walk] for walk in corpus.walks(runs, walks, STEPS_A_WALK, seed=1)]
        )
        # A walk's first search embeds its task, observation and last two actions; the later ones, one new step.
        for name, chosen in (("cold", timed[:, 0]), ("running", timed[:, 1:].reshape(-1, 3))):
            figures |= {f"{name}_p{share}_ms": np.percentile(chosen[:, 0], share) for share in (50, 95)}
            figures[f"{name}_cpu_p50_ms"] = np.median(chosen[:, 1])
        figures |= {"walks": walks, "answered": timed[:, :, 2].mean(), "load_average": os.getloadavg()[0]}
        memory.embedder = None
        words = [_search(memory, situation)[0] for (situation,) in corpus.walks(runs, walks, 1, seed=3)]
        figures["words_only_p95_ms"] = np.percentile(words, 95)
    return {name: round(float(value), 3) if isinstance(value, float) else value for name, value in figures.items()}


def _index_figures(memory: Memory, run: dict) -> dict:
    """Its size, and what opening it and adding a run cost this worker and another."""
    chunks, ours = Chunks(memory.store.database, memory.space), index_of(memory.home, memory.space)
    segments, other = ours.current(chunks), Index(ours.folder)
    observations = np.concatenate([each.fields["observations"].keys for each in segments])
    figures = {
        "chunks": sum(each.size for each in segments),
        "distinct_observations": len(np.unique(observations)),
        "index_mb": sum(each.stat().st_size for each in ours.folder.iterdir()) / 1e6,
        "load_s": _seconds(other.current, chunks),
    }
    changes = []
    for _ in range(CHANGES):
        changes.append((_seconds(memory.add, run), _seconds(other.current, chunks)))
        memory.delete(run["id"])
    return figures | dict(zip(("add_one_s", "follow_one_s"), np.median(changes, axis=0), strict=True))


def _seconds(work: Callable, argument: object) -> float:
    began = time.perf_counter()
    work(argument)
    return time.perf_counter() - began


def _search(memory: Memory, situation: Situation) -> tuple[float, float, bool]:
    """Milliseconds by the clock and of all cores, and whether there was a hit."""
    began, worked = time.perf_counter(), time.process_time()
    hits = memory.search(situation)
    return (time.perf_counter() - began) * 1000, (time.process_time() - worked) * 1000, bool(hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", metavar="DIR", type=Path, required=True, help="holds alfworld, kubernetes, routing")
    parser.add_argument("--cache", metavar="DIR", type=Path, help="keeps vectors and built memories (3 GB)")
    parser.add_argument("--sizes", metavar="CHUNKS", type=int, nargs="+")
    parser.add_argument("--walks", metavar="N", type=int, help=f"consumers timed at each size; default {WALKS}")
    parser.add_argument("--no-recall", action="store_true", help="only time it")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures = measure(options.quick, options.data, options.cache, options.sizes, options.walks, not options.no_recall)
    print(json.dumps(figures, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
