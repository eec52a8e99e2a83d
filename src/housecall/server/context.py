"""What every route works with."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from housecall.core.config import Settings
from housecall.core.serving import ServerSettings
from housecall.store import Store

if TYPE_CHECKING:
    from housecall.incidents.service.running import Service

Clock = Callable[[], datetime]


@dataclass(frozen=True)
class Context:
    settings: Settings
    server: ServerSettings
    store: Store
    service: "Service | None"  # None where nothing works in the background
    clock: Clock

    @property
    def home(self) -> Path:
        return self.settings.home

    @property
    def config(self) -> Path | None:
        """For functions that load the configuration themselves. A home needs no file."""
        return self.settings.path if self.settings.path.exists() else None

    def wake(self) -> None:
        """Have the background work look at what was just stored. It never blocks."""
        if self.service:
            self.service.wake()

    def catch_up(self) -> None:
        """So that whoever has just posted an alert finds it in its incident. It blocks."""
        if self.service:
            self.service.catch_up()


def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _context(request: Request) -> Context:  # FastAPI would give a plain function a thread
    return context_of(request)


Here = Annotated[Context, Depends(_context)]
