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


def alone(folder: Path, home: Path, most: int | None) -> dict[str, float]:
    bundles = _bundles(folder, most)
    return {"cases": len(bundles), "seconds": _median_seconds(lambda bundle: diagnose(bundle, home=home), bundles)}


def beside_baro(folder: Path, home: Path, most: int | None) -> dict[str, float]:
    from benchmarks.diagnosis import peer

    result, bundles = alone(folder, home, most), _bundles(folder, most)
    result["baro_seconds"] = _median_seconds(peer.whole, bundles)
    result["baro_ranking_only_seconds"] = _median_seconds(peer.ranking_only, bundles)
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


def _bundles(folder: Path, most: int | None) -> list[Path]:
    return [folder / label["case"] for label in labels_of(folder, most)]


def _median_seconds(method: Callable[[Path], object], bundles: list[Path]) -> float:
    """In this process and after one unmeasured case, so that start-up is left out."""
    method(bundles[0])
    return round(statistics.median(_timed(method, bundle) for bundle in bundles), 3)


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
