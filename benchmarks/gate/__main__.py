import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import gate
from benchmarks.gate import polling, releases

PARTS = ("releases", "cloudwatch")
SEED = 100  # the method was developed on seeds below this
SPLITS, POWER_SPLITS = 12, 2  # of each series
QUICK_CASES, QUICK_SPLITS, QUICK_POWER_SPLITS = 30, 3, 1


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gate", description=gate.__doc__)
    parser.add_argument("--data", metavar="DIR", type=Path, required=True, help="holds releases and cloudwatch")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="a seeded sample of the cases, and fewer splits")
    parser.add_argument("--seed", type=int, default=SEED, help="chooses the splits")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    options = parser.parse_args()
    if missing := [name for name in options.only if not (options.data / name).is_dir()]:
        parser.error(f"{options.data} has no folder {missing[0]}")
    result: dict[str, object] = {"quick": options.quick, "seed": options.seed}
    if "releases" in options.only:
        print("judging the recorded releases", file=sys.stderr)
        with tempfile.TemporaryDirectory() as home:
            most = QUICK_CASES if options.quick else None
            result["releases"] = releases.figures(options.data / "releases", Path(home), most)
    if "cloudwatch" in options.only:
        print("polling splits of real series", file=sys.stderr)
        sizes = (QUICK_SPLITS, QUICK_POWER_SPLITS) if options.quick else (SPLITS, POWER_SPLITS)
        result["cloudwatch"] = polling.figures(options.data / "cloudwatch", options.seed, *sizes)
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
