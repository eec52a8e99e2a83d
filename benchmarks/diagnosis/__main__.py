import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import diagnosis
from benchmarks.diagnosis import accuracy, speed

PARTS = ("accuracy", "speed", "baro", "large", "ten_times_large")
ROWS = 1_000_000
QUICK_CASES, QUICK_TIMED_CASES, QUICK_ROWS = 20, 4, 100_000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.diagnosis", description=diagnosis.__doc__)
    parser.add_argument("--data", metavar="DIR", type=Path, help=f"holds the labelled sets: {', '.join(accuracy.SETS)}")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument(
        "--quick", action="store_true", help="a seeded sample of each set, and bundles a tenth the size"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run; baro includes speed")
    options = parser.parse_args()
    if missing := [name for name in accuracy.SETS if options.data and not (options.data / name).is_dir()]:
        parser.error(f"{options.data} has no folder {missing[0]}")
    result: dict[str, object] = {"quick": options.quick, "help_seconds": speed.help_seconds()}

    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")  # an empty one, so only the built-in Skills run
        if not options.data:
            print("no --data: measuring only the simulated bundles and --help", file=sys.stderr)
        if options.data and "accuracy" in options.only:
            cases = []
            for name in accuracy.SETS:
                print(f"scoring {name}", file=sys.stderr)
                own = accuracy.run_set(options.data / name, home, QUICK_CASES if options.quick else None)
                result[name] = accuracy.figures(own)
                cases += own
            result["calibration"] = accuracy.calibration(cases)
        if options.data and {"speed", "baro"} & {*options.only}:
            print("timing trainticket", file=sys.stderr)
            timing = speed.beside_baro if "baro" in options.only else speed.alone
            result["speed"] = timing(options.data / "trainticket", home, QUICK_TIMED_CASES if options.quick else None)
        rows = QUICK_ROWS if options.quick else ROWS
        for key, size in (("large", rows), ("ten_times_large", 10 * rows)):
            if key in options.only:
                print(f"timing {size:,} rows of each table", file=sys.stderr)
                result[key] = speed.large_bundle(Path(scratch, key), home, size)
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
