import argparse
import json
import sys
from pathlib import Path

from benchmarks import memory
from housecall.core.errors import HousecallError

PARTS = ("alfworld", "scale", "recovery")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory", description=memory.__doc__)
    parser.add_argument("--data", metavar="DIR", type=Path, required=True, help="holds alfworld")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="a sample of the games, and a small index")
    parser.add_argument("--only", choices=PARTS, action="append", help="may be given more than once")
    parser.add_argument("--train", action="store_true", help="label and train first, and replace the shipped weights")
    parser.add_argument("--check", metavar="N", type=int, help="games to replay on the real simulator")
    parser.add_argument("--cache", metavar="DIR", type=Path, help="where the scale benchmark keeps its indexes")
    options = parser.parse_args()
    if not (options.data / "alfworld").is_dir():
        parser.error(f"{options.data} has no folder alfworld")
    if (options.check or 0) < 0:
        parser.error("--check cannot be negative")
    result: dict[str, object] = {"quick": options.quick}
    try:
        for part in options.only or PARTS:
            result |= _measure(part, options)
    except HousecallError as error:
        parser.exit(1, f"{error}\n")
    print(json.dumps(result, indent=None if options.json else 2))


def _measure(part: str, options: argparse.Namespace) -> dict:
    print(f"measuring {part}", file=sys.stderr)
    if part == "alfworld":
        from benchmarks.memory import households

        folder = options.data / "alfworld"
        return households.measure(folder, quick=options.quick, train=options.train, checked=options.check)
    if part == "scale":
        from benchmarks.memory import scale

        if missing := [name for name in ("kubernetes", "routing") if not (options.data / name).is_dir()]:
            print(f"skipped: {options.data} has no folder {missing[0]}", file=sys.stderr)
            return {}
        return scale.measure(options.quick, options.data, options.cache)
    from benchmarks.recovery import sharing

    return sharing.measure(options.quick)


if __name__ == "__main__":
    main()
