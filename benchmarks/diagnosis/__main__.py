import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import diagnosis
from benchmarks.diagnosis import accuracy, speed

ROWS = 1_000_000
QUICK_CASES, QUICK_TIMED_CASES, QUICK_ROWS = 20, 4, 100_000


def _peers(data: Path, most: int | None) -> dict[str, dict[str, float]]:
    from benchmarks.diagnosis import peer  # BARO is needed only with --data

    return {name: peer.top1(data / name, most) for name in peer.SETS}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.diagnosis", description=diagnosis.__doc__)
    parser.add_argument("--data", metavar="DIR", type=Path, help=f"holds the labelled sets: {', '.join(accuracy.SETS)}")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument(
        "--quick", action="store_true", help="a seeded sample of each set, and bundles a tenth the size"
    )
    options = parser.parse_args()
    if missing := [name for name in accuracy.SETS if options.data and not (options.data / name).is_dir()]:
        parser.error(f"{options.data} has no folder {missing[0]}")
    result: dict[str, object] = {"quick": options.quick, "help_seconds": speed.help_seconds()}

    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")  # an empty one, so only the built-in Skills run
        if options.data:
            cases = []
            for name in accuracy.SETS:
                print(f"scoring {name}", file=sys.stderr)
                own = accuracy.run_set(options.data / name, home, QUICK_CASES if options.quick else None)
                result[name] = accuracy.figures(own)
                cases += own
            result["calibration"] = accuracy.calibration(cases)
            print("scoring BARO, and timing beside it", file=sys.stderr)
            result["peers"] = _peers(options.data, QUICK_CASES if options.quick else None)
            most = QUICK_TIMED_CASES if options.quick else None
            result["speed"] = speed.beside_baro(options.data / "trainticket", home, most)
        else:
            print("no --data: measuring only the simulated bundles and --help", file=sys.stderr)
        rows = QUICK_ROWS if options.quick else ROWS
        for key, size in (("large", rows), ("ten_times_large", 10 * rows)):
            print(f"timing {size:,} rows of each table", file=sys.stderr)
            result[key] = speed.large_bundle(Path(scratch, key), home, size)
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
