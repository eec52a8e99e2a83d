import argparse
import json
from importlib import import_module
from pathlib import Path

from benchmarks import control

SEED = 1000  # the methods and the baselines were developed on seeds below this
USUAL = ("arena", "fleet")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.control", description=control.__doc__)
    parser.add_argument("--data", metavar="DIR", type=Path, help="holds the fleet's real load shapes")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help="fewer games and fleets")
    parser.add_argument("--seed", type=int, default=SEED, help="chooses the maps, topologies and loads")
    parser.add_argument(
        "--part",
        action="append",
        choices=[*USUAL, "shop"],
        help="run only this; shop runs in real time, and only if named",
    )
    parser.add_argument("--model", metavar="GGUF", type=Path, help="also let this model command in the arena")
    parser.add_argument("--model-seconds", type=float, default=300, help="start no game after it has thought so long")
    options = parser.parse_args()
    if options.model and not options.model.is_file():
        parser.error(f"there is no {options.model}; `python -m tests.servers.smollm 1.7B FILE` writes one")
    parts = options.part or USUAL
    if "fleet" in parts and not (options.data and (options.data / "cloudwatch").is_dir()):
        parser.error(
            "the fleet replays real load shapes, and needs --data DIR with a folder cloudwatch in it "
            "(see docs/benchmarks.md); --part arena needs no data"
        )
    result: dict[str, object] = {"quick": options.quick, "seed": options.seed}
    for part in parts:
        result |= import_module(f"benchmarks.control.{part}").figures(options.data, options.quick, options.seed)
    if options.model:
        arena_model = import_module("benchmarks.control.arena_model")
        result |= arena_model.figures(options.model, options.model_seconds, options.seed)
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
