"""Feature flags as changes, from a file with a JSON line for each switch.

{"time": "2026-03-01T03:19:00Z", "service": "price", "flag": "new-rounding", "state": "on"}
"""

import asyncio
from pathlib import Path

import polars as pl
from pydantic import AwareDatetime, BaseModel, ValidationError, ValidationInfo, field_validator

from housecall import Answer, Query, Source, SourceError


class Switch(BaseModel):
    time: AwareDatetime
    service: str
    flag: str
    state: str


class Flags(Source):
    class Settings(BaseModel, extra="forbid"):
        path: Path

        @field_validator("path")
        @classmethod
        def _beside_the_configuration(cls, path: Path, info: ValidationInfo) -> Path:
            return info.context["folder"] / path

    capabilities = ("changes.recent",)

    async def fetch(self, query: Query) -> Answer:
        rows = [
            {"time": each.time, "service": each.service, "kind": "flag", "description": f"{each.flag} {each.state}"}
            for each in await asyncio.to_thread(self._read)
            if query.window.start <= each.time <= query.window.end
        ]
        return Answer("data" if rows else "empty", pl.DataFrame(rows), query=f"cat {self.settings.path}")

    async def check(self) -> str:
        return f"{len(await asyncio.to_thread(self._read))} switches"

    def _read(self) -> list[Switch]:
        try:
            return [Switch.model_validate_json(line) for line in self.settings.path.read_bytes().splitlines() if line]
        except OSError as error:
            raise SourceError(f"Cannot read {self.settings.path}: {error.strerror}. Check `path`.") from error
        except ValidationError as error:
            raise SourceError("Each line needs time, service, flag and state.") from error
