"""A source that is one HTTP server."""

from collections.abc import Collection
from typing import ClassVar

from housecall.net.client import Http
from housecall.net.settings import HttpSettings
from housecall.signals.live.source import Source


class HttpSource(Source):
    Settings: ClassVar[type[HttpSettings]] = HttpSettings

    def __init__(self, settings: HttpSettings) -> None:
        super().__init__(settings)
        self.http = Http(settings)

    def secrets(self) -> Collection[str]:
        return self.http.secrets

    async def close(self) -> None:
        await self.http.close()
