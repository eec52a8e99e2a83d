"""Take a family of Kubernetes checks away, and see what corrections bring back."""

import random
from dataclasses import replace

from benchmarks.learning.cases import Case, families, share, without
from benchmarks.learning.team import Team, unaided
from housecall.core.globs import fits
from housecall.skills.pool import built_in

# Any failing workload shows these, whatever is wrong with it.
GENERAL = ("workload.unready", "workload.event", "workload.odd", "workload.drift", "runtime.crash")


def measure(cases: list[Case], seed: int, *, blind: bool = False) -> dict:
    """`blind` takes the family's facts away too, as for a fault that no analysis anticipates."""
    order = random.Random(seed).sample(cases, len(cases))
    rows = {name: _family(name, [_blinded(case, name) for case in order] if blind else order) for name in families()}
    total = {key: sum(row[key] for row in rows.values()) for key in next(iter(rows.values()))}
    return {
        **total,
        "right_after_one_correction": round(total["later_right"] / total["later"], 3) if total["later"] else None,
        "families": {name.removeprefix("kubernetes-"): row for name, row in rows.items()},
    }


def _family(name: str, cases: list[Case]) -> dict[str, int]:
    """Each fault is corrected once only, so later cases show what one correction does. Right answers are confirmed."""
    pool = without(name)
    before, team, corrected = unaided(pool, cases), Team(pool), set[str]()
    later, spoilt = [], 0
    for case, was_right in zip(cases, before, strict=True):
        right = case.is_right(team.diagnose(case))
        if case.fault in corrected:
            later.append((was_right, right))
        if right or case.fault not in corrected:
            team.handle(case)
        corrected |= set() if right else {case.fault}
        spoilt += was_right and not right
    return {
        "faults_corrected": len(corrected),
        "later": len(later),
        "later_right_unaided": sum(was for was, _ in later),
        "later_right": sum(now for _, now in later),
        "cases_made_wrong": spoilt,
        "edits_refused": team.refused,
    }


def _blinded(case: Case, family: str) -> Case:
    kinds = [kind for check in built_in().get(family).checks for kind in check.when.kind]
    facts = tuple(fact for fact in case.snapshot.facts if fact.kind in GENERAL or not fits(fact.kind, kinds))
    return replace(case, snapshot=case.snapshot.model_copy(update={"facts": facts}))


def harmlessness(cases: list[Case], seeds: range) -> dict:
    """Learning against none, on a whole set with every check in place, in several orders."""
    faulty = [case for case in cases if case.cause]
    plain = dict(zip((case.path for case in cases), unaided(built_in(), cases), strict=True))
    scores, spoilt = [], 0
    for seed in seeds:
        team, order = Team(built_in()), random.Random(seed).sample(cases, len(cases))
        right = {case.path: team.handle(case) for case in order}
        scores.append(share([right[case.path] for case in faulty]))
        spoilt += sum(plain[path] and not now for path, now in right.items())
    unlearned = share([plain[case.path] for case in faulty])
    return {
        "orders": len(seeds),
        "without": unlearned,
        "worst": min(scores),
        "best": max(scores),
        "cases_made_wrong": spoilt,
    }


def weakened(cases: list[Case], seeds: range) -> dict:
    """The same with each Skill that the set needs muted in turn, so that there is much more to correct."""
    team, best = Team(built_in()), sum(unaided(built_in(), cases))
    used = sorted({cause.skill for case in cases for cause in team.diagnose(case).causes})
    changes: list[tuple[bool, bool]] = []
    for pool in map(without, used):
        plain = list(zip(cases, unaided(pool, cases), strict=True))
        for seed in seeds if sum(was for _, was in plain) < best else ():
            team = Team(pool)
            changes += [(was, team.handle(case)) for case, was in random.Random(seed).sample(plain, len(plain))]
    return {
        "answers": len(changes),
        "wrong_unaided": sum(not was for was, _ in changes),
        "cases_made_right": changes.count((False, True)),
        "cases_made_wrong": changes.count((True, False)),
    }


def wrong_correction(cases: list[Case], seeds: range) -> dict:
    """Early on, an engineer blames a bystander for one incident that was diagnosed rightly, and never undoes it."""
    same, other = [], []
    for seed in seeds:
        chance = random.Random(seed)
        order = chance.sample(cases, len(cases))
        plain, team = unaided(built_in(), order), Team(built_in())
        wronged = next(case for case, right in zip(order, plain, strict=True) if right and _bystanders(case))
        results = [team.handle(case, chance.choice(_bystanders(case)) if case is wronged else None) for case in order]
        spoilt = [case for case, was, now in zip(order, plain, results, strict=True) if was and not now]
        same.append(sum(case.fault == wronged.fault for case in spoilt))
        other.append(len(spoilt) - same[-1])
    return {
        "trials": len(seeds),
        "cases_each": len(cases),
        "same_fault_made_wrong": sum(same),
        "other_faults_made_wrong": sum(other),
        "most_in_one_trial": max(map(sum, zip(same, other, strict=True))),
    }


def _bystanders(case: Case) -> list[str]:
    return sorted({fact.component for fact in case.snapshot.facts if fact.strength >= 0.5} - {case.cause})
