"""An orchestrator with this home's history, memory and models."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from housecall.core.actions import Action
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, why_failed
from housecall.core.fixes import Fix
from housecall.devices.device import Device
from housecall.guard.door import Guard
from housecall.recovery.advising import Adviser
from housecall.recovery.experience import Experience
from housecall.recovery.orchestrator import Orchestrator
from housecall.routing import open_router
from housecall.store import open_store

MOST_FIXES = 200  # the latest; at the guard's usual limit on changes that is ten busy hours, and most often months


@asynccontextmanager
async def open_orchestrator(
    settings: Settings,
    guard: Guard,
    devices: Mapping[str, Device],
    actions: Mapping[str, Action],
    *,
    fix_id: str = "",
    use_model: bool = True,
) -> AsyncIterator[Orchestrator]:
    """Neither a broken memory nor a broken model's settings keep it from opening."""

    def history() -> list[Fix]:
        with open_store(settings.home) as store:
            return store.fixes.latest(MOST_FIXES)[::-1]

    async with AsyncExitStack() as stack:
        memory, consumer, adviser, warnings = None, "", None, []
        try:
            from housecall.memory.library import open_space
            from housecall.memory.settings import MemorySettings

            chosen = settings.section("memory", MemorySettings)
            if chosen.enabled:
                memory = await asyncio.to_thread(stack.enter_context, open_space(settings.home, chosen.space))
                consumer = chosen.producer
        except Exception as error:  # noqa: BLE001 - advice must never cost a fix
            warnings.append(f"Memory was not consulted. {why_failed(error)}")
        try:
            if use_model and settings.config.models:
                adviser = Adviser(await stack.enter_async_context(open_router(settings, run_id=fix_id)))
        except ConfigError as error:
            warnings.append(f"No model helped to plan, so the rules chose. {why_failed(error)}")
        experience = Experience(history, memory, consumer=consumer, warning=" ".join(warnings))
        yield Orchestrator(guard, devices, actions, experience=experience, adviser=adviser)
