"""Verdicts on recorded releases, with their answers in labels.jsonl."""

import time
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.diagnosis.accuracy import labels_of
from housecall.api.gating import gate


def figures(folder: Path, home: Path, most: int | None) -> dict[str, object]:
    labels = labels_of(folder, most)
    gate(folder / labels[0]["case"], home=home)  # imports and the database's first use are not a verdict's time
    verdicts: Counter[tuple[bool, str]] = Counter()
    seconds: dict[bool, list[float]] = {True: [], False: []}
    for label in labels:
        began = time.perf_counter()
        report = gate(folder / label["case"], home=home)
        seconds[report.verdict == "fail"].append(time.perf_counter() - began)
        verdicts[label["bad"], report.verdict] += 1

    def share(bad: bool, *wanted: str) -> float | None:
        cases = sum(label["bad"] == bad for label in labels)
        return round(sum(verdicts[bad, verdict] for verdict in wanted) / cases, 3) if cases else None

    return {
        "cases": len(labels),
        "bad_stopped": share(True, "fail", "hold"),
        "bad_failed": share(True, "fail"),
        "good_passed": share(False, "pass"),
        "good_failed": share(False, "fail"),
        "seconds_per_case": round(sum(map(sum, seconds.values())) / len(labels), 3),
        "median_seconds": round(median(seconds[False]), 3) if seconds[False] else None,
        "median_seconds_with_diagnosis": round(median(seconds[True]), 3) if seconds[True] else None,
    }
