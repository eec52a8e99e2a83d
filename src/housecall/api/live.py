"""Read the configured sources."""

from dataclasses import dataclass
from pathlib import Path

from housecall.agents.collecting import Reach, collect
from housecall.api.running import Progress, start
from housecall.core.bundle import Bundle
from housecall.core.config import Config, config_path, load_config
from housecall.core.errors import ConfigError
from housecall.core.events import Event
from housecall.signals.live.reported import ReportedChanges
from housecall.signals.live.stack import Member, open_stack
from housecall.skills.pool import Pool

REPORTED = "reported changes"


@dataclass(frozen=True)
class Live:
    config: Config
    path: Path
    home: Path

    @classmethod
    def load(cls, config: Path | str | None, home: Path) -> "Live":
        """Raises ConfigError if there is no source to read."""
        path = config_path(config, home)
        loaded = load_config(path)
        if not loaded.sources:
            raise ConfigError(f"{path} names no source. Add one under `sources:`, or run `housecall init --force`.")
        return cls(loaded, path, home)

    def read(self, event: Event, pool: Pool, reach: Reach, progress: Progress) -> Bundle:
        """What the Skills that match the event call for. A source that fails is named in the bundle's `sources`."""

        async def work() -> Bundle:
            reported = Member(REPORTED, ReportedChanges(self.home), ReportedChanges.capabilities)
            async with open_stack(self.config.sources, self.path.parent) as members:
                return await collect(event, pool, [*members, reported], reach, progress)

        return start(work()).result()
