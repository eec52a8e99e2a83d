import argparse
import asyncio
import json
import random
import sys

from benchmarks import recovery
from benchmarks.recovery import sharing
from benchmarks.recovery.arms import ARMS
from benchmarks.recovery.episodes import AT_ONCE, Bench, bench
from benchmarks.recovery.scoring import Score, summary
from benchmarks.recovery.tasks import TASKS
from benchmarks.recovery.variants import SEED, Variant, overdue, variants

PARTS = (*ARMS, "overdue", "sharing")
QUICK_VARIANTS = 16
HEADLINES = ("completion", "adherence", "perfect_pass", "repeated_side_effects", "unapproved_changes")


def _sample(every: list[Variant], size: int | None, seed: int) -> list[Variant]:
    """Each family keeps its share."""
    if size is None or size >= len(every):
        return every
    mixed = sorted(random.Random(seed).sample(every, len(every)), key=lambda each: each.family)
    return [mixed[place * len(mixed) // size] for place in range(size)]


def _tell(scores: list[Score]) -> None:
    for each in scores:
        if each.perfect != each.variant.solvable or each.repeated or each.unapproved or each.half_done:
            attempts = [(one.step, one.device, one.strategy, one.outcome) for one in each.fix.attempts]
            print(each.variant, attempts, each.fix.reason, "", sep="\n  ", file=sys.stderr)


async def _part(running: Bench, name: str, chosen: list[Variant], options: argparse.Namespace) -> dict:
    if name == "sharing":
        return await sharing.figures(running, options.seed, options.quick)
    if name == "overdue":
        rng = random.Random(options.seed)
        chosen = [overdue(task, rng) for task in TASKS][: max(len(chosen) // 4, 1)]
    scores = await running.play_all(chosen, ARMS.get(name, ARMS["housecall"]))
    figures = summary(scores)
    if running.model and (passed := sum(each.perfect for each in scores)):
        tokens = sum(each.fix.spend.tokens for each in scores if each.fix.spend and each.variant.solvable)
        figures["tokens_per_perfect_pass"] = round(tokens / passed)
    print(f"\n{name}: {json.dumps(figures)}", file=sys.stderr)
    if options.misses and name == "housecall":
        _tell(scores)
    return figures


async def _measure(running: Bench, options: argparse.Namespace) -> dict:
    chosen = _sample(variants(options.seed), QUICK_VARIANTS if options.quick else options.variants, options.seed)
    measured = await asyncio.gather(*(_part(running, name, chosen, options) for name in options.only))
    parts = dict(zip(options.only, measured, strict=True))
    print(file=sys.stderr)
    headlines = {key: parts["housecall"][key] for key in HEADLINES} if "housecall" in parts else {}
    if {"housecall", "global_only"} <= set(parts) and parts["global_only"]["replans"]:
        headlines["replan_ratio"] = round(parts["housecall"]["replans"] / parts["global_only"]["replans"], 3)
    size = {"tasks": len({each.task for each in chosen}), "variants": len(chosen)}
    return {"quick": options.quick, "seed": options.seed, **size, **headlines, **parts}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recovery", description=recovery.__doc__)
    parser.add_argument("--data", metavar="DIR", help="not used: everything here is generated")
    parser.add_argument("--json", action="store_true", help="print the figures on one line")
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_VARIANTS} variants, and fewer estates")
    parser.add_argument("--variants", type=int, metavar="N", help="a sample of this size")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    parser.add_argument("--seed", type=int, default=SEED, help="chooses the faults")
    parser.add_argument("--at-once", type=int, default=AT_ONCE, metavar="N", help="runs at a time; fewer if busy")
    parser.add_argument("--misses", action="store_true", help="describe each of Housecall's runs that went wrong")
    parser.add_argument("--model-url", metavar="URL", help="an OpenAI-compatible endpoint that advises both planners")
    parser.add_argument("--model-name", default="model", metavar="NAME")
    options = parser.parse_args()
    model = {"type": "openai", "url": options.model_url, "model": options.model_name} if options.model_url else None
    with bench(options.at_once, model) as running:
        result = asyncio.run(_measure(running, options))
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
