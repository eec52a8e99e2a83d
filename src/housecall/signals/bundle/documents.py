"""The JSON files of a bundle, other than the alert."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from housecall.core import json_text
from housecall.core.cluster import Cluster
from housecall.core.errors import BundleError, explain
from housecall.core.events import Alert, Focus, Release
from housecall.core.report import Outcome, SourceStatus
from housecall.signals.alerts import WrittenTime
from housecall.signals.bundle.columns import plain
from housecall.signals.bundle.files import read_text

VERSION = 1
CLUSTER_VERSION = 1

M = TypeVar("M", bound=BaseModel)


class NewerFormatError(BundleError):
    """Reading on could give a wrong answer with no sign of it."""


class _Source(BaseModel):
    name: str = Field(validation_alias=AliasChoices("name", "source"))
    outcome: Outcome
    rows: int = 0
    query: str = ""
    detail: str = Field(default="", validation_alias=AliasChoices("detail", "error"))
    capability: str = ""
    metric: str = ""


def _listed(sources: object) -> object:
    if isinstance(sources, dict):
        return [{"name": name} | source if isinstance(source, dict) else source for name, source in sources.items()]
    return sources


class Index(BaseModel):
    """`bundle.json`. Keys that this version does not know are ignored."""

    captured_at: WrittenTime = None
    sources: Annotated[list[_Source] | None, BeforeValidator(_listed)] = None
    alert: Alert | None = None  # as it was understood, which a webhook body cannot always express
    focus: Focus = Focus()

    def statuses(self) -> list[SourceStatus]:
        return [SourceStatus(**source.model_dump()) for source in self.sources or ()]


class _Release(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    service: str = Field(min_length=1)
    baseline: str | None = None
    canary: str | None = None
    started_at: WrittenTime = None


class _StoredCluster(BaseModel):
    cluster: Cluster


def load_json(path: Path, *, exact_numbers: bool = False) -> Any:
    try:
        return json_text.load(read_text(path), exact_numbers=exact_numbers)
    except json_text.JsonError as error:
        raise BundleError(str(error)) from None


def read_index(document: object) -> Index:
    _check_version(document, VERSION)
    return _validated(Index, document)


def read_release(document: object) -> Release:
    if not isinstance(document, dict):
        raise BundleError("it must be one JSON object")
    names = {plain(name): name for name in _Release.model_fields}
    known = {name: document[name] for name in names.values() if name in document}
    for key, value in document.items():  # `startedAt` is ours, unless it holds what only someone else's could
        if (name := names.get(plain(key))) and name not in known:
            with suppress(ValidationError):
                _Release.model_validate({"service": "any", name: value})
                known[name] = value
    return Release(**_validated(_Release, known).model_dump())


def read_stored_cluster(document: object) -> Cluster:
    _check_version(document, CLUSTER_VERSION)
    return _validated(_StoredCluster, document).cluster


def read_commands(document: object) -> dict[str, object]:
    if not isinstance(document, dict):
        raise BundleError("it must be one JSON object, from each command line to its output")
    return document


def _check_version(document: object, newest: int) -> None:
    written = str(document.get("version", newest) if isinstance(document, dict) else newest)
    major = written.removeprefix("v").split(".")[0]
    if not (major.isascii() and major.isdigit() and len(major) < 10):
        raise BundleError("its version is not a number")
    if int(major) > newest:
        raise NewerFormatError(
            f"it has format version {major}, and this Housecall reads up to {newest}; upgrade Housecall"
        )


def _validated(model: type[M], document: object) -> M:
    if not isinstance(document, dict):
        raise BundleError("it must be one JSON object")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise BundleError(explain(error)) from None
