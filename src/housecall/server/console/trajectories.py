"""A fix's way into the memory, and the runs there that it went by."""

from contextlib import suppress

from housecall.core.errors import HousecallError
from housecall.core.fixes import Fix, every_step
from housecall.core.trajectories import Trajectory
from housecall.recovery.trajectories import PREFIX, subtask, trials_in
from housecall.recovery.trials import FAILURES
from housecall.server.console.routes import Visit

MOST_READ, MOST_SHOWN = 50, 5


def of_fix(visit: Visit, fix: Fix) -> dict[str, object]:
    """Nothing where the memory is off, or its space is not the visitor's."""
    from housecall.memory.settings import MemorySettings  # its package loads NumPy, which the start must not wait for

    with suppress(HousecallError):
        chosen, runs = visit.context.settings.section("memory", MemorySettings), visit.store.trajectories
        if chosen.enabled and visit.actor.may_use(chosen.space):
            tasks = {
                subtask(step.action, name) for step in every_step(fix).values() for name in (step.device, *step.devices)
            }
            known = runs.latest(chosen.space, tasks, MOST_READ) if fix.foreseen else []
            taught = [each for each in known if _warned(each, fix)][:MOST_SHOWN]
            own = runs.get(chosen.space, PREFIX + fix.id, chosen.producer)
            return {"space": chosen.space, "remembered": own, "taught": taught}
    return {"remembered": None, "taught": []}


def fix_of(visit: Visit, run: Trajectory) -> Fix | None:
    """The one that it is the record of, if that is still stored."""
    name = run.id.removeprefix(PREFIX).partition(".")[0]
    return visit.store.fixes.get(name) if run.id.startswith(PREFIX) else None


def _warned(run: Trajectory, fix: Fix) -> bool:
    """Whether it had met trouble before the fix began."""
    earlier = (each for each in trials_in(run.task, run.steps) if each.at < fix.created_at)
    return any(each.outcome in FAILURES or each.remedy for each in earlier)
