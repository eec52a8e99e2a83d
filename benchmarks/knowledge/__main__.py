"""`python -m benchmarks.knowledge`. The handbook and the questions are model-written and model-labelled."""

import argparse
import json
import random
import re
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from housecall.api import knowledge
from housecall.api.consulting import with_knowledge
from housecall.api.running import silent
from housecall.core.errors import HousecallError
from housecall.core.report import Cause, Report
from housecall.knowledge.library import embed_missing
from housecall.ml import embedder
from housecall.store import open_store

HERE = Path(__file__).parent
PAGES, QUICK_PAGES, SECTIONS, WORDS = 5000, 500, 8, 90
EMBEDDED_PAGES = 25


def cited(summary, home):
    cause = Cause(component="shop", summary=summary, confidence=1, evidence=())
    report = Report(
        id="r", created_at="2024-01-01T00:00Z", bundle="", verdict="cause_found", reason="", causes=(cause,)
    )
    return [each.title for each in with_knowledge(report, home).causes[0].knowledge]


def found(question, home):
    return [each.heading for each in knowledge.search(question, limit=3, home=home)]


def score(entries, ask, home, verbose):
    tally = dict.fromkeys(["answerable", "right_first", "wrong_first", "unanswerable", "left_unanswered"], 0)
    for text, answer in entries:
        first = next((heading.rpartition(" > ")[2] for heading in ask(text, home)), None)
        tally["answerable" if answer else "unanswerable"] += 1
        if answer and first:
            tally["right_first" if first == answer else "wrong_first"] += 1
        tally["left_unanswered"] += not answer and not first
        if verbose and first != answer:
            print(f"{text!r}: wanted {answer}, got {first}", file=sys.stderr)
    return tally


def accuracy(split, home, verbose):
    sets = yaml.safe_load((HERE / "questions.yaml").read_text())[split]
    return {name: score(sets[name], ask, home, verbose) for name, ask in (("questions", found), ("summaries", cited))}


def scale(pages, folder, embeddings):
    """Simulated pages: the handbook's words and 30,000 made-up ones, drawn by Zipf's law."""
    rng = random.Random(0)
    real = sorted({word for path in (HERE / "handbook").iterdir() for word in re.findall(r"\w+", path.read_text())})
    words = real + ["".join(rng.choices("abcdefghiklmnoprstu", k=7)) for _ in range(30_000)]
    drawn = iter(rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=pages * SECTIONS * (WORDS + 3)))

    def some(count):
        return " ".join(next(drawn) for _ in range(count))

    (folder / "pages").mkdir()
    for page in range(pages):
        (folder / "pages" / f"{page}.md").write_text("".join(f"## {some(3)}\n{some(WORDS)}\n" for _ in range(SECTIONS)))

    def searching():
        return statistics.median(cpu_seconds(lambda: found(" ".join(rng.sample(real, 5)), home)) for _ in range(9))

    home = folder / "large"
    figures = {"pages": pages, "passages": pages * SECTIONS}
    figures["add_cpu_seconds"] = cpu_seconds(lambda: knowledge.add(folder / "pages", home=home))
    figures["search_cpu_seconds"] = searching()
    embedding = embed_sample(home) if embeddings else None
    return figures | {
        "embedded_pages": EMBEDDED_PAGES if embeddings else 0,
        "embed_cpu_seconds_a_page": embedding,
        "fused_search_cpu_seconds": searching() if embeddings else None,
    }


def embed_sample(home):
    """The cost of a page. The rest get random vectors, which take as long to search as real ones."""
    embedder.pull(home)
    model, rng = embedder.load(home), np.random.default_rng(0)
    with open_store(home) as store:
        for document in store.knowledge.documents()[EMBEDDED_PAGES:]:
            vectors = rng.normal(scale=embedder.DIMENSIONS**-0.5, size=(document.passages, embedder.DIMENSIONS))
            store.knowledge.put_vectors(document, model.name, vectors.astype("<f2").tobytes())
        return round(cpu_seconds(lambda: embed_missing(store.knowledge, model, silent)) / EMBEDDED_PAGES, 3)


def cpu_seconds(work):
    start = time.process_time()
    work()
    return round(time.process_time() - start, 3)


def pulled(home):
    try:
        knowledge.pull(home=home)
    except HousecallError as error:
        print(f"The figures with embeddings are left out. {error}", file=sys.stderr)
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the set is in this folder")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_PAGES} simulated pages, not {PAGES}")
    parser.add_argument("--split", default="held_out", choices=["held_out", "tuning"])
    parser.add_argument("--misses", action="store_true", help="name each miss")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        home = Path(scratch) / "home"
        knowledge.add(HERE / "handbook", home=home)
        figures = {"split": options.split, "lexical": accuracy(options.split, home, options.misses)}
        embeddings = pulled(home)
        figures["fused"] = accuracy(options.split, home, options.misses) if embeddings else None
        figures["scale"] = scale(QUICK_PAGES if options.quick else PAGES, Path(scratch), embeddings)
    print(json.dumps(figures, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
