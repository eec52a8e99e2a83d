"""Time diagnoses. Each includes reading the bundle and storing the run."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.diagnosis.accuracy import labels_of
from benchmarks.diagnosis.large import write_bundle
from benchmarks.processes import apart
from housecall import diagnose

HOUSECALL = [sys.executable, "-m", "housecall"]


def beside_baro(folder: Path, home: Path, most: int | None) -> dict[str, float]:
    """Median seconds a case, in this process and after one unmeasured case, so that start-up is left out of all."""
    from benchmarks.diagnosis import peer

    methods: dict[str, Callable[[Path], object]] = {
        "seconds": lambda bundle: diagnose(bundle, home=home),
        "baro_seconds": peer.whole,
        "baro_ranking_only_seconds": peer.ranking_only,
    }
    bundles = [folder / label["case"] for label in labels_of(folder, most)]
    result = {"cases": len(bundles)}
    for name, method in methods.items():
        method(bundles[0])
        result[name] = round(statistics.median(_timed(method, bundle) for bundle in bundles), 3)
    return {**result, "times_as_fast_as_baro": round(result["baro_seconds"] / result["seconds"], 1)}


def large_bundle(folder: Path, home: Path, rows: int) -> dict[str, float]:
    """The whole command, start-up included."""
    slow = apart(write_bundle, folder, rows)
    seconds, peak, report = apart(_command, folder, home)
    right = [cause["component"] for cause in report["causes"][:1]] == [slow]
    return {"rows_of_each": rows, "seconds": round(seconds, 2), "peak_gb": round(peak / 1e9, 2), "right": right}


def help_seconds() -> float:
    def ask(flag: str) -> None:
        subprocess.run([*HOUSECALL, flag], check=True, capture_output=True)

    return round(statistics.median(_timed(ask, "--help") for _ in range(9)), 3)


def _timed(work: Callable, *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _command(bundle: Path, home: Path) -> tuple[float, int, dict]:
    started = time.perf_counter()
    environment = {**os.environ, "HOUSECALL_HOME": str(home)}
    done = subprocess.run([*HOUSECALL, "diagnose", bundle, "--json"], check=True, capture_output=True, env=environment)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak, json.loads(done.stdout)
