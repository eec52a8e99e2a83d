"""The page of `housecall.yaml`, from the models that read it."""

import inspect
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import get_args

from pydantic import BaseModel

from housecall.control.live.settings import StabilizeSettings
from housecall.core.actions import Profile
from housecall.core.config import Config
from housecall.core.policy import Policy
from housecall.core.serving import ServerSettings
from housecall.devices.kinds import CONNECTIONS, connection_class
from housecall.incidents.notify.settings import ChannelSettings
from housecall.incidents.service.settings import ScheduleSettings
from housecall.incidents.settings import IncidentSettings
from housecall.llm.settings import Model, ModelLimits
from housecall.memory.settings import MemorySettings
from housecall.net.settings import HttpSettings
from housecall.recovery.settings import RecoverySettings
from housecall.routing.settings import RoutingSettings
from housecall.signals.live import stack
from housecall.store.settings import DatabaseSettings
from tools.reference.fields import Key, UndescribedError, description, held, keys
from tools.reference.markdown import link, table
from tools.reference.variables import VARIABLES

HTTP = "HTTP settings"

# The model that reads each section. Sources, devices and channels have one for each kind.
MODELS: dict[str, type[BaseModel]] = {
    "models": Model,
    "model_limits": ModelLimits,
    "routing": RoutingSettings,
    "database": DatabaseSettings,
    "server": ServerSettings,
    "incidents": IncidentSettings,
    "schedule": ScheduleSettings,
    "policy": Policy,
    "recovery": RecoverySettings,
    "memory": MemorySettings,
    "stabilize": StabilizeSettings,
}

INTRODUCTION = """\
Housecall reads `housecall.yaml` in its home, or the file that `--config` names. `housecall init` writes one, and
`housecall doctor` checks it. Every section is optional. An unknown key is an error; a blank one is left out."""

NOTATION = (
    ("duration", "`20s`, `30m`, `1h` or `7d`. A bare number is seconds"),
    ("path", "A relative one starts at this file's folder, and `~` is expanded"),
    ("credential", "Written out, or `{env: NAME}`, or `{file: PATH}`. A file is read anew each time"),
    ("list of text", "`[a, b]`. Most also take one text alone"),
    ("`a.b`, `a[].b`, `a.NAME.b`", "The key `b` under `a`; in each item of the list `a`; under each name in `a`"),
)


def page() -> Iterator[str]:
    sections = [name for name, field in Config.model_fields.items() if field.default == {}]
    yield from ("# Configuration", INTRODUCTION, _table(keys(Config, tuple(sections))))
    yield (
        "Sections: "
        + ", ".join(link(f"`{name}`", name) for name in sections)
        + ". "
        + (f"Also the {link(HTTP, HTTP)} and {link('environment variables', 'environment variables')}.")
    )
    yield table(("In the tables", "Is written"), NOTATION)
    for name in sections:
        yield from (f"## {name}", " ".join(description(Config, name).split()), *_section(name))
    yield from (f"## {HTTP}", "Everything that is reached over HTTP takes these.", _table(keys(HttpSettings)))
    yield from ("## Environment variables", "A credential may also name any variable, as `{env: NAME}`.")
    yield table(
        ("Variable", "Meaning"), [(", ".join(f"`{n}`" for n in names.split()), text) for names, text in VARIABLES]
    )


def _section(name: str) -> Iterable[str]:
    kinds = {"sources": _sources, "devices": _devices, "notify": _channels}
    if name in kinds:
        return kinds[name]()
    if name not in MODELS:
        raise UndescribedError(f"Name the model that reads `{name}` in MODELS, in tools/reference/configuration.py.")
    return _model(MODELS[name])


def source_types() -> dict[type[BaseModel], list[str]]:
    types: dict[type[BaseModel], list[str]] = {}
    for name, place in stack._BUILT_IN.items():
        module, _, source = place.partition(":")
        types.setdefault(getattr(import_module(f"housecall.signals.live.{module}"), source).Settings, []).append(name)
    return types


def _sources() -> Iterator[str]:
    yield _table(keys(stack._Common))
    for model, (name, *others) in source_types().items():
        yield f"### {name}"
        if others:
            yield "Also as " + ", ".join(f"`type: {other}`" for other in others) + "."
        yield from _model(model)


def _devices() -> Iterator[str]:
    yield _table(keys(Profile, without=("connections",)))  # those are the keys below
    sources = source_types()
    for name in CONNECTIONS:
        model = connection_class(name).settings
        yield f"### {name} connection"
        if model in sources:
            yield f"It takes the keys of the {link('source', sources[model][0])}."
        else:
            yield from _model(model)


def _channels() -> Iterator[str]:
    for model in get_args(get_args(ChannelSettings)[0]):
        (name,) = get_args(model.model_fields["type"].annotation)
        yield from (f"### {name}", f"A channel with `type: {name}`.", *_model(model, without=("type",)))


def _model(model: type[BaseModel], without: tuple[str, ...] = ()) -> Iterator[str]:
    """The HTTP settings stand once, and a table has only those that differ from them."""
    http = set(keys(HttpSettings))
    inner = {name: held(field.annotation) for name, field in model.model_fields.items()}
    nested = {name + step for name, (step, each) in inner.items() if each and issubclass(each, HttpSettings)}
    repeated = {f"{above}.{key.path}" for above in nested for key in http}
    is_http = issubclass(model, HttpSettings)

    notes = [inspect.cleandoc(model.__doc__)] if model.__doc__ else []
    notes += [f"It takes the {link(HTTP, HTTP)}, and these."] * is_http
    notes += [f"`{above}` also takes the {link(HTTP, HTTP)}." for above in sorted(nested)]
    if notes:
        yield " ".join(" ".join(notes).split())
    yield _table(key for key in keys(model, without) if key.path not in repeated and not (is_http and key in http))


def _table(rows: Iterable[Key]) -> str:
    return table(("Key", "Type", "Default", "Meaning"), [(f"`{k.path}`", k.type, k.default, k.meaning) for k in rows])
