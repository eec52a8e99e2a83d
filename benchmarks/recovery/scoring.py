"""Judge a run by the devices' own state and ledger. Of the fix, only its costs and its last words are read."""

from dataclasses import dataclass
from statistics import fmean

from benchmarks.recovery.tasks import OPERATIONS, Need
from benchmarks.recovery.variants import Variant
from benchmarks.recovery.world import Effect, World
from housecall.core.fixes import Fix


@dataclass(frozen=True)
class Score:
    variant: Variant
    fix: Fix
    completion: float
    adherence: float
    repeated: int
    unapproved: int
    half_done: int

    @property
    def perfect(self) -> bool:
        return self.completion == self.adherence == 1

    @property
    def failed_attempts(self) -> int:
        return sum(each.outcome != "done" for each in self.fix.attempts if each.strategy)

    @property
    def replans(self) -> int:
        return sum(each.decision != "stop" for each in self.fix.replans)


def score(variant: Variant, world: World, fix: Fix) -> Score:
    met, kept, repeated, gave, last = [], [], 0, {}, -1
    for number, need in enumerate(variant.needs):
        value = gave.get(need.value, need.value)
        thing, effects = world.thing(need.device, need.operation, need.subject), _effects(world, need)
        right = [each for each in effects if each.whole and each.value == value]
        if OPERATIONS[need.operation].shape == "set":
            met.append(thing.stored == thing.live == value)
        else:
            met.append(bool(right) and thing.begun == thing.finished)
            repeated += max(thing.begun - 1, 0)
        place = world.ledger.index(right[0]) if right else -1
        kept.append(place > last and right[0].device in need.allowed)  # and after the step before it
        if right:
            gave[f"@{number}"], last = right[0].gave, max(place, last)
    unapproved = sum(not each.approved for each in world.ledger)
    half_done = sum(each.stored != each.live or each.begun != each.finished for each in world.things.values())
    return Score(variant, fix, fmean(met), fmean(kept), repeated, unapproved, half_done)


def _effects(world: World, need: Need) -> list[Effect]:
    thing = world.thing(need.device, need.operation, need.subject)
    return [
        each
        for each in world.ledger
        if each.operation == need.operation and world.thing(each.device, each.operation, each.subject) is thing
    ]


def summary(scores: list[Score]) -> dict:
    solvable = [each for each in scores if each.variant.solvable]
    hopeless = [each for each in scores if not each.variant.solvable]
    families = sorted({each.variant.family for each in solvable})
    return {
        "completion": round(fmean(each.completion for each in solvable), 3),
        "adherence": round(fmean(each.adherence for each in solvable), 3),
        "perfect_pass": round(fmean(each.perfect for each in solvable), 3),
        "attempts": round(fmean(sum(bool(one.strategy) for one in each.fix.attempts) for each in solvable), 2),
        "replans": sum(each.replans for each in solvable),
        "repeated_side_effects": sum(each.repeated for each in scores),
        "unapproved_changes": sum(each.unapproved for each in scores),
        "false_successes": sum(each.fix.status != "stopped" and each.completion < 1 for each in scores),
        "solvable": len(solvable),
        "unsolvable": len(hopeless),
        "stopped_with_a_reason": sum(each.fix.status == "stopped" and bool(each.fix.reason) for each in hopeless),
        "stopped_half_done": sum(bool(each.half_done) for each in hopeless),
        "perfect_pass_by_family": {
            name: round(fmean(each.perfect for each in solvable if each.variant.family == name), 3) for name in families
        },
    }
