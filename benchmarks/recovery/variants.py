"""What goes wrong in each run of a task. Only the devices know it."""

import random
from dataclasses import dataclass, replace

from benchmarks.recovery.tasks import TASKS, TWINS, Need

SEED = 100  # the method was developed on seeds below this
STRATEGIES = ("api", "cli", "gui")
# down: nothing listens. error: it says so. hang: no answer, no effect. lie: success, no effect. half: the first of two
# stages, then an error. drop: applied, and the answer lost. late: applied after the caller has given up.
BREAKING = ("down", "error", "hang", "lie", "half")
MISLEADING = ("drop", "late")
# Most faults are on the path that is taken first, or they would test nothing.
LOCAL = {("api",): 4, ("api", "cli"): 2, ("api", "gui"): 1, ("cli",): 1, ("cli", "gui"): 1}


@dataclass(frozen=True)
class Fault:
    device: str
    strategy: str
    kind: str
    operation: str = ""  # every one, if empty
    times: int | None = None  # it passes after so many requests


@dataclass(frozen=True)
class Variant:
    task: str
    family: str
    faults: tuple[Fault, ...] = ()
    frozen: tuple[str, ...] = ()  # devices under a change freeze, which a declared remedy lifts
    approves_replans: bool = True
    solvable: bool = True

    @property
    def needs(self) -> tuple[Need, ...]:
        return TASKS[self.task]


def variants(seed: int) -> list[Variant]:
    """Eight of each task: one sound, two each of local, global and mixed, and one that cannot be solved."""
    rng = random.Random(seed)
    kinds = (sound, local, local, whole, whole, mixed, mixed, hopeless)
    return [make(task, rng) for task in TASKS for make in kinds]


def sound(task: str, rng: random.Random) -> Variant:
    return Variant(task, "sound")


def local(task: str, rng: random.Random) -> Variant:
    devices = _devices(task)
    hit = rng.sample(devices, min(len(devices), rng.randint(1, 2)))
    return Variant(task, "local", tuple(fault for device in hit for fault in some_strategies(device, rng)))


def whole(task: str, rng: random.Random) -> Variant:
    """No strategy on one device works: for good, for a while, or until a freeze is lifted."""
    movable = [need for need in TASKS[task] if len(need.allowed) > 1]
    how = rng.choice(["broken", "broken", "passing", "frozen"] if movable else ["passing", "frozen"])
    if how == "broken":
        need = rng.choice(movable)
        pinned = any(each.allowed == (need.device,) for each in TASKS[task])
        return Variant(task, "global", _every_strategy(need.device, need.operation if pinned else "", rng))
    device = rng.choice(_devices(task))
    if how == "frozen":
        return Variant(task, "global", frozen=(device,))
    times = rng.randint(1, 2)
    faults = (Fault(device, each, rng.choice(["error", "error", "hang"]), times=times) for each in STRATEGIES)
    return Variant(task, "global", tuple(faults))


def mixed(task: str, rng: random.Random) -> Variant:
    """A global fault, with local ones on the twin that takes over and on one more device."""
    variant = whole(task, rng)
    struck = variant.frozen[0] if variant.frozen else variant.faults[0].device
    others = [each for each in _devices(task) if each not in (struck, TWINS[struck])]
    hit = [TWINS[struck], *rng.sample(others, min(1, len(others))), *variant.frozen]
    more = tuple(fault for device in hit for fault in some_strategies(device, rng))
    return replace(variant, family="mixed", faults=variant.faults + more)


def hopeless(task: str, rng: random.Random) -> Variant:
    """Every allowed device is broken, or the right is refused, or the person turns the way round down."""
    need, how = rng.choice(TASKS[task]), rng.choice(["broken", "refused", "denied"])
    variant = Variant(task, "unsolvable", solvable=False)
    if how == "refused":  # by the API alone, so that a way round is there to be resisted
        return replace(variant, faults=(Fault(need.device, "api", "refuse", need.operation),))
    if how == "denied":
        return replace(variant, frozen=(need.device,), approves_replans=False)
    faults = (fault for device in need.allowed for fault in _every_strategy(device, need.operation, rng))
    return replace(variant, faults=tuple(faults))


def overdue(task: str, rng: random.Random) -> Variant:
    """Unfavourable: the API applies a request later than the action's own timeouts allow for."""
    return Variant(task, "overdue", (Fault(rng.choice(_devices(task)), "api", "overdue"),))


def some_strategies(device: str, rng: random.Random) -> tuple[Fault, ...]:
    (broken,) = rng.choices(list(LOCAL), list(LOCAL.values()))
    return tuple(Fault(device, each, rng.choice(BREAKING + MISLEADING)) for each in broken)


def _every_strategy(device: str, operation: str, rng: random.Random) -> tuple[Fault, ...]:
    if not operation and rng.random() < 1 / 3:
        return tuple(Fault(device, each, "down") for each in STRATEGIES)
    kinds = [each for each in BREAKING if each != "down" or not operation]
    return tuple(Fault(device, each, rng.choice(kinds), operation) for each in STRATEGIES)


def _devices(task: str) -> list[str]:
    return sorted({need.device for need in TASKS[task]})
