"""Time the whole command on a large simulated fleet: start-up, reading the bundle, analysis and storing the run."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

from benchmarks.inspection import alarms, simulation
from benchmarks.processes import apart

FILLING = "service-0007"


def large_fleet(folder: Path, seed: int, services: int) -> dict[str, object]:
    rows = apart(_write, folder / "bundle", seed, services)
    seconds, cpu, peak, report = apart(_command, folder / "bundle", folder / "home")
    planted = [each for each in report["findings"] if (each["component"], each["kind"]) == (FILLING, "risk.disk")]
    return {
        "series": report["series"],
        "rows": rows,
        "seconds": round(seconds, 1),
        "cpu_seconds": round(cpu, 1),
        "peak_gb": round(peak / 1e9, 2),
        "found_the_filling_disk": bool(planted),
        "other_findings": len(report["findings"]) - len(planted),
        "stored": not report["warnings"],
    }


def _write(bundle: Path, seed: int, services: int) -> int:
    bundle.mkdir(parents=True)
    fleet = simulation.healthy_fleet(seed, services)
    filling = (pl.col("service") == FILLING) & (pl.col("metric") == "disk_used_ratio")
    days = (pl.col("time") - alarms.BEGINNING).dt.total_seconds() / 86400
    fleet = fleet.with_columns(value=pl.when(filling).then(0.45 + 0.05 * days).otherwise("value"))
    fleet.write_parquet(bundle / "metrics.parquet")
    return fleet.height


def _command(bundle: Path, home: Path) -> tuple[float, float, int, dict]:
    command, started = [sys.executable, "-m", "housecall", "inspect", bundle, "--json"], time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, env={**os.environ, "HOUSECALL_HOME": str(home)})
    seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, used.ru_utime + used.ru_stime, peak, json.loads(done.stdout)
