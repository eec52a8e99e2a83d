"""How long whole commands take when they have little to do: Python's start, the imports, the database and the exit.

    python -m benchmarks.startup [--quick] [--json]

The bundles are small and simulated. Each figure is a median, by the clock and in processor time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import psutil

from benchmarks.diagnosis.large import START, write_bundle
from benchmarks.storm.serving import serve

ROUNDS, QUICK_ROUNDS = 7, 2
ROWS = 10_000  # of each table in the incident
MINUTES = 40  # of the release


def measure(rounds: int) -> dict[str, dict[str, float]]:
    """The commands take turns, so that a busy spell slows them alike."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled, as the first round leaves it
    timings = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        incident, release = Path(scratch, "incident"), Path(scratch, "release")
        write_bundle(incident, ROWS)
        _write_release(release)
        for number in range(1 + rounds):
            home, served = Path(scratch, f"home-{number}"), Path(scratch, f"served-{number}")
            served.mkdir()
            taken = {
                "help": _command(home, "--help"),
                "diagnose_in_a_new_home": _command(home, "diagnose", incident),
                "diagnose": _command(home, "diagnose", incident),
                "show": _command(home, "show", "last"),
                "runs": _command(home, "runs"),
                "gate": _command(home, "gate", release),
                "serve_in_a_new_home": _until_ready(served),
                "serve": _until_ready(served),
            }
            for name, timing in taken.items():
                timings[name].append(timing)
    return {
        name: dict(zip(("seconds", "cpu_seconds"), _medians(own[1:]), strict=True)) for name, own in timings.items()
    }


def _medians(timings: list[tuple[float, float]]) -> list[float]:
    return [round(median(column), 2) for column in zip(*timings, strict=True)]


def _command(home: Path, *words: str | Path) -> tuple[float, float]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HOUSECALL_")}
    environment = inherited | {"HOUSECALL_HOME": str(home)}
    began, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, "-m", "housecall", *words], check=True, capture_output=True, env=environment)
    seconds, after = time.perf_counter() - began, os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


def _until_ready(home: Path) -> tuple[float, float]:
    began = time.perf_counter()
    with serve(home) as served:
        used = psutil.Process(served.pid).cpu_times()
        return time.perf_counter() - began, used.user + used.system


def _write_release(folder: Path) -> None:
    """A canary that is as good as its baseline."""
    rng = np.random.default_rng(0)
    usual = {"request_rate": 50, "error_ratio": 0.001, "latency_p90_seconds": 0.05}
    rows = [
        (START + timedelta(seconds=second), "cart", metric, version, level * rng.lognormal(0, 0.02))
        for second in range(0, 60 * MINUTES, 15)
        for metric, level in usual.items()
        for version in ("v1", "v2")
    ]
    folder.mkdir()
    pl.DataFrame(rows, ["time", "service", "metric", "version", "value"], orient="row").write_csv(
        folder / "metrics.csv"
    )
    named = {"service": "cart", "baseline": "v1", "canary": "v2", "started_at": START.isoformat()}
    (folder / "release.json").write_text(json.dumps(named))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.startup", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", metavar="DIR", help="not used: everything here is generated")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    options = parser.parse_args()
    rounds = QUICK_ROUNDS if options.quick else ROUNDS
    result = {"quick": options.quick, "rounds": rounds, **measure(rounds)}
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
