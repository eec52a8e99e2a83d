"""The configured sources, made ready for one run."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from housecall.core import deadline
from housecall.core.config import Duration
from housecall.core.errors import HousecallError, SourceError, explain
from housecall.core.redaction import redact
from housecall.signals.live.source import Source

ENTRY_POINTS = "housecall.sources"
GRACE = 2.0  # seconds past its deadline in which a source can hand over what it has

_BUILT_IN = {
    **dict.fromkeys(("prometheus", "mimir", "thanos", "victoriametrics"), "prometheus:Prometheus"),
    "loki": "logs.loki:Loki",
    **dict.fromkeys(("opensearch", "elasticsearch"), "logs.opensearch:OpenSearch"),
    "log-files": "logs.files:LogFiles",
    "jaeger": "traces.jaeger:Jaeger",
    "tempo": "traces.tempo:Tempo",
    "otlp-files": "traces.files:OtlpFiles",
    "kubernetes": "kubernetes:Kubernetes",
    "git": "git:Git",
}

T = TypeVar("T")


class _Common(BaseModel):
    type: str
    """One of the types below, or one that an installed package adds."""
    deadline: Duration = deadline.DEFAULT
    """The time for all that one query needs. What has arrived by then is used."""


@dataclass(frozen=True)
class Member:
    """One entry of the configuration. One that is not valid has a `problem` in place of a source."""

    name: str
    source: Source | None = None
    capabilities: tuple[str, ...] = ()
    allowed: timedelta = deadline.DEFAULT
    problem: str = ""

    async def ask(self, work: Callable[[Source], Awaitable[T]]) -> T:
        """Whatever goes wrong in a source, even a third party's, ends as a SourceError."""
        if self.source is None:
            raise SourceError(self.problem)
        seconds = self.allowed.total_seconds()
        try:
            with deadline.deadline(self.allowed):
                async with asyncio.timeout(seconds + GRACE):
                    return await work(self.source)
        except TimeoutError:
            raise SourceError(
                f"It gave no answer within {seconds:g} s. If it is only slow, raise `deadline`."
            ) from None
        except HousecallError as error:
            raise SourceError(str(error)) from None
        except Exception as error:  # noqa: BLE001 - one source's failure must not cost the others' answers
            raise SourceError(f"Its answer could not be read ({_brief(error)}). Is `type` right?") from None


@asynccontextmanager
async def open_stack(entries: Mapping[str, Any], folder: Path) -> AsyncIterator[list[Member]]:
    """`folder` is where relative paths in the settings start."""
    members = [_member(name, entry, folder) for name, entry in entries.items()]
    try:
        yield members
    finally:
        await asyncio.gather(*(member.ask(lambda source: source.close()) for member in members), return_exceptions=True)


def _member(name: str, entry: object, folder: Path) -> Member:
    kind: type[Source] | None = None
    try:
        if not isinstance(entry, dict):
            raise SourceError("It needs settings, such as `{type: prometheus, url: URL}`.")
        common = _Common.model_validate(entry)
        kind = _kind(common.type)
        own = {key: value for key, value in entry.items() if key not in _Common.model_fields}
        source = kind(kind.Settings.model_validate(own, context={"folder": folder}))
        return Member(name, source, source.capabilities, common.deadline)
    except ValidationError as error:
        problem = f"Its settings are not valid: {_explain(error, kind)}."
    except HousecallError as error:
        problem = str(error)
    except Exception as error:  # noqa: BLE001 - a third party's code
        problem = f"It could not be loaded ({_brief(error)})."
    return Member(name, capabilities=kind.capabilities if kind else (), problem=problem)


def _kind(name: str) -> type[Source]:
    if path := _BUILT_IN.get(name.lower()):
        found = EntryPoint(name, f"{__package__}.{path}", ENTRY_POINTS).load()
    elif name in (added := entry_points(group=ENTRY_POINTS)).names:
        found = added[name].load()
    else:
        raise SourceError(f"There is no type {name!r}. There are: {', '.join(sorted({*_BUILT_IN, *added.names}))}.")
    if not (isinstance(found, type) and issubclass(found, Source)):
        raise SourceError(f"The entry point {name!r} does not name a subclass of housecall.Source.")
    return found


def _explain(error: ValidationError, kind: type[Source] | None) -> str:
    known = [*(kind.Settings.model_fields if kind else ()), *_Common.model_fields]
    for problem in error.errors():
        if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
            key = str(problem["loc"][0])
            near = get_close_matches(key, known, n=1, cutoff=0.5)
            return f"there is no setting `{key}`; " + (f"it may be `{near[0]}`" if near else f"try {', '.join(known)}")
    return explain(error)


def _brief(error: Exception) -> str:
    """Libraries quote the offending data after the first line."""
    first_line = redact(str(error)).partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"
