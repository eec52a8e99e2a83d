"""A plan from what a person typed."""

from collections.abc import Sequence

from housecall.api.fixing.equipment import Equipment
from housecall.core.config import Settings
from housecall.recovery.planning import plan_task
from housecall.recovery.plans import Plan
from housecall.routing import open_router


async def plan_of(
    words: Sequence[str],
    on: Sequence[str],
    kit: Equipment,
    settings: Settings,
    fix_id: str,
    *,
    use_model: bool,
    files: bool,
) -> Plan:
    first = next(iter(" ".join(words).split()), "")
    if not (use_model and settings.config.models) or first in kit.actions:  # a broken model must not cost an action
        return await plan_task(words, kit.actions, kit.devices, on=on, files=files)
    async with open_router(settings, run_id=fix_id) as router:
        return await plan_task(words, kit.actions, kit.devices, on=on, files=files, router=router)
