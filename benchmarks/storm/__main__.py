import argparse
import json
import sys

from benchmarks import storm
from benchmarks.storm import grouping, intake, pages

SEED = 200  # the method was developed on seeds below this

# Each part: what measures it, its full size, and its quick size.
PARTS = {
    "grouping": (lambda size, seed: grouping.figures(seed, size), 100, 20),
    "throughput": (lambda size, _: intake.throughput(size), 100_000, 20_000),
    "latency": (lambda size, _: intake.latency(size), 60, 15),
    "kills": (intake.losses, 10, 4),
    "pages": (lambda size, _: pages.figures(size), 1_000_000, 100_000),
}
HEADLINES = ("alerts_per_second", "p99_ms", "lost", "notification_cut", "hidden", "page_ms")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.storm", description=storm.__doc__)
    parser.add_argument("--data", metavar="DIR", help="not used: everything here is generated")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="fewer storms, alerts and kills")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    parser.add_argument("--seed", type=int, default=SEED, help="chooses the storms, and the moments of the kills")
    options = parser.parse_args()
    headlines, parts = {}, {}
    for name in options.only:
        print(f"measuring {name}", file=sys.stderr)
        measure, full, quick = PARTS[name]
        parts[name] = measure(quick if options.quick else full, options.seed)
        figures = parts[name].get("unrelated", parts[name])
        headlines |= {key: figures[key] for key in HEADLINES if key in figures}
    result = {"quick": options.quick, "seed": options.seed, **headlines, **parts}
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
