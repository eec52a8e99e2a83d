"""Break the demo shop in every way it can break, and score the diagnosis of each recording.

A case takes about half a minute. They run one at a time, so that one shop's fault cannot disturb another.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import get_args

from housecall.api import diagnose
from housecall.core.errors import HousecallError
from housecall.core.report import Report, Verdict
from housecall.demo.layout import SERVICES, Fault
from housecall.demo.outcome import is_right
from housecall.demo.story import Truth, record

RUNS_PER_FAULT = 2


def record_cases(folder: Path, runs: int, seed: int) -> dict[str, Truth]:
    """Record each fault on services drawn by the seed, with the answers in labels.jsonl beside the bundles."""
    cases = {}
    for fault in Fault:
        rng = random.Random(f"{seed}/{fault}")
        for service in rng.sample(list(SERVICES), len(SERVICES))[:runs]:
            its_seed = rng.getrandbits(32)
            case = f"{its_seed:08x}"  # a name that gives nothing away
            truth = cases[case] = record(folder / case, fault, None if fault is Fault.HEALTHY else service, its_seed)
            label = {"case": case, **truth.model_dump(mode="json"), "seed": its_seed}
            with (folder / "labels.jsonl").open("a") as labels:
                print(json.dumps(label), file=labels)
            print(f"recorded {case}: {fault} {truth.cause or ''}", file=sys.stderr)
    return cases


def figures(pairs: list[tuple[Truth, Report]]) -> dict[str, object]:
    faulty = [(truth, report) for truth, report in pairs if truth.cause]
    return {
        "cases": len(pairs),
        "top1": _share([is_right(*pair) for pair in faulty]),
        "top1_by_fault": {
            fault: _share([is_right(truth, report) for truth, report in faulty if truth.fault is fault])
            for fault in Fault
            if fault is not Fault.HEALTHY
        },
        "verdicts_when_faulty": {
            verdict: _share([report.verdict == verdict for _, report in faulty]) for verdict in get_args(Verdict)
        },
        "right_when_asserted": _share([is_right(*pair) for pair in pairs if pair[1].verdict == "cause_found"]),
        "quiet_when_healthy": _share([is_right(truth, report) for truth, report in pairs if not truth.cause]),
    }


def _share(flags: list[bool]) -> float | None:
    return round(sum(flags) / len(flags), 3) if flags else None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="one case of each fault, not two")
    parser.add_argument("--seed", type=int, default=0, help="draws the services, traffic and harmless releases")
    parser.add_argument("--data", metavar="DIR", help="unused: this benchmark records its own data")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="keep the bundles and labels.jsonl here")
    options = parser.parse_args()
    if options.keep and (options.keep / "labels.jsonl").exists():
        parser.error(f"{options.keep} already holds a recording")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")  # an empty one, so only the built-in Skills run
        folder = options.keep or Path(scratch, "bundles")
        try:
            cases = record_cases(folder, 1 if options.quick else RUNS_PER_FAULT, options.seed)
        except HousecallError as error:
            parser.error(str(error))
        pairs = [(truth, diagnose(folder / case, home=home, save=False)) for case, truth in cases.items()]
    for truth, report in pairs:
        if not is_right(truth, report):
            ranked = [cause.component for cause in report.causes[:3]]
            print(f"miss {report.bundle}: {truth.fault} {truth.cause} -> {report.verdict} {ranked}", file=sys.stderr)
    print(json.dumps({"seed": options.seed, **figures(pairs)}, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
