import argparse
import json
import shutil
from pathlib import Path

from benchmarks import live
from benchmarks.live import scale, shop

RUNS_PER_FAULT = 6  # once on each service


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.live", description=live.__doc__)
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="one run of each fault")
    parser.add_argument("--runs", type=int, metavar="N", help=f"runs of each fault (default {RUNS_PER_FAULT})")
    parser.add_argument("--seed", type=int, default=0, help="draws the services, traffic and harmless releases")
    parser.add_argument("--only", choices=["shop", "scale"], help="run one part")
    parser.add_argument("--data", metavar="DIR", help="unused: this benchmark makes its own data")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="keep a capture of each of the shop's runs here")
    options = parser.parse_args()
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        parser.error("Prometheus is not installed; .ci/servers installs it")
    found = {}
    if options.only != "shop":
        found["scale"] = scale.measure(options.quick, options.seed)
    if options.only != "scale":
        found["shop"] = shop.measure(
            options.runs or (1 if options.quick else RUNS_PER_FAULT), options.seed, options.keep
        )
    print(json.dumps(found, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
