import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import inspection
from benchmarks.inspection import cloudwatch, detection, scale, simulation

SEED = 1000  # the method was developed on seeds under 100


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.inspection", description=inspection.__doc__)
    parser.add_argument("--data", metavar="DIR", type=Path, help="holds the folder cloudwatch")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="smaller simulations")
    parser.add_argument("--seed", type=int, default=SEED, help="of the simulations")
    parser.add_argument("--only", metavar="PREFIX", default="", help="just the figures whose names start with this")
    options = parser.parse_args()
    if options.data and not (options.data / "cloudwatch").is_dir():
        parser.error(f"{options.data} has no folder cloudwatch")
    if not options.data:
        print("no --data: measuring only the simulations", file=sys.stderr)
    result: dict[str, object] = {"quick": options.quick, "seed": options.seed}
    with tempfile.TemporaryDirectory() as scratch:
        for name, measure in _measures(options.data, options.seed, options.quick, Path(scratch)).items():
            if name.startswith(options.only):
                print(f"measuring {name}", file=sys.stderr)
                result[name] = measure()
    print(json.dumps(result, indent=None if options.json else 2))


def _measures(data: Path | None, seed: int, quick: bool, scratch: Path) -> dict[str, Callable[[], object]]:
    measures: dict[str, Callable[[], object]] = {}
    if data:
        real = cloudwatch.load(data / "cloudwatch")
        measures["cloudwatch"] = partial(detection.hourly, real)
        measures["cloudwatch_in_large_fleet"] = partial(detection.hourly, real, as_in_large_fleet=True)
    series, services, fleets, disks = (16, 50, 2, 100) if quick else (40, 300, 5, 1000)
    seeds = range(seed, seed + fleets)
    for ending, harder in (("", False), ("_unfavourable", True)):
        planted = simulation.with_anomalies(seed, series, 12, harder)
        measures[f"simulated{ending}"] = partial(detection.hourly, planted)
        measures[f"healthy{ending}"] = partial(detection.quiet, seeds, services, 7, harder)
        measures[f"drifts{ending}"] = partial(detection.drifts, seed, services, harder)
        measures[f"forecasts{ending}"] = partial(detection.forecasts, seed, disks, harder)
    measures["healthy_three_days"] = partial(detection.quiet, seeds, services, 3, False)
    measures["healthy_small"] = partial(detection.quiet, range(seed, seed + 10 * fleets), 3, 7, False)
    measures["scale"] = partial(scale.large_fleet, scratch, seed, 100 if quick else 1000)
    return measures


if __name__ == "__main__":
    main()
