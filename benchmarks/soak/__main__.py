import argparse
import json

from benchmarks import soak
from benchmarks.soak.watching import figures

MINUTES, QUICK_MINUTES = 30, 3


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=soak.__doc__)
    parser.add_argument("--data", metavar="DIR", help="not used: everything here is generated")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="three minutes, in which the caches are still filling")
    parser.add_argument("--minutes", type=float, help=f"how long to run, in place of {MINUTES}")
    options = parser.parse_args()
    minutes = options.minutes or (QUICK_MINUTES if options.quick else MINUTES)
    print(json.dumps({"quick": options.quick, **figures(minutes)}, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
