import argparse
import json
import random
import sys
from pathlib import Path

from benchmarks.diagnosis.accuracy import SETS, labels_of
from benchmarks.learning import ablation, drift
from benchmarks.learning.cases import load

QUICK_FAULTS, QUICK_CASES = 12, 12
SEED = 20  # and those after it; the method was tuned on lower ones
ORDERS, TRIALS, STREAMS = 5, 3, 3


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description="How well Housecall learns.")
    parser.add_argument("--data", metavar="DIR", type=Path, required=True, help=f"holds the sets: {', '.join(SETS)}")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="a seeded sample of each set, in one order")
    parser.add_argument("--plot", metavar="FILE", type=Path, help="draw the drifting stream")
    parser.add_argument("--model-url", metavar="URL", help="also measure evidence and Skill drafts on this model")
    parser.add_argument("--model-name", metavar="NAME", default="default")
    parser.add_argument("--model-context", metavar="TOKENS", type=int, default=8192)
    parser.add_argument("--model-cases", metavar="N", type=int, default=20)
    parser.add_argument("--model-seconds", metavar="N", type=float, default=1800, help="for each of those two")
    given = parser.parse_args()
    if missing := [name for name in SETS if not (given.data / name).is_dir()]:
        parser.error(f"{given.data} has no folder {missing[0]}")
    return given


def main() -> None:
    given = options()
    orders, trials, streams = (range(SEED, SEED + (1 if given.quick else n)) for n in (ORDERS, TRIALS, STREAMS))
    print("studying the bundles", file=sys.stderr)
    cluster = load(given.data / "kubernetes", faults=_some_faults(given.data) if given.quick else None)
    others = {
        name: load(given.data / name, QUICK_CASES if given.quick else None) for name in SETS if name != "kubernetes"
    }
    stages = {
        "checks_removed": lambda: ablation.measure(cluster, SEED),
        "facts_removed_too": lambda: ablation.measure(cluster, SEED, blind=True),
        "nothing_removed": lambda: {name: ablation.harmlessness(cases, orders) for name, cases in others.items()},
        "a_skill_muted": lambda: {name: ablation.weakened(cases, streams) for name, cases in others.items()},
        "wrong_correction": lambda: ablation.wrong_correction(cluster, trials),
        "drift": lambda: drift.measure(cluster, streams, given.plot),
    }
    if given.model_url:
        from benchmarks.learning import evidence, generation

        cases, seconds = (2, 60) if given.quick else (given.model_cases, given.model_seconds)
        asked = given.data, given.model_url, given.model_name, given.model_context, cases, seconds
        stages |= {"evidence": lambda: evidence.measure(*asked), "generation": lambda: generation.measure(*asked)}
    sizes = {"kubernetes": len(cluster)} | {name: len(cases) for name, cases in others.items()}
    result: dict[str, object] = {"quick": given.quick, "cases": sizes}
    for name, stage in stages.items():
        print(f"measuring {name}", file=sys.stderr)
        result[name] = stage()
    print(json.dumps(result, indent=None if given.json else 2))


def _some_faults(data: Path) -> list[str]:
    """Whole faults, since a sample of single cases would have few that come after a correction."""
    faults = sorted({label["fault"] for label in labels_of(data / "kubernetes")})
    return random.Random(0).sample(faults, min(QUICK_FAULTS, len(faults)))


if __name__ == "__main__":
    main()
