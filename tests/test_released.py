"""Every name, argument, flag and route that has been released is still there.

`released.txt` only grows: `python -m tests.test_released` adds what is new.
"""

import inspect
import pkgutil
import tempfile
from pathlib import Path

import pytest
from typer.main import get_command

import housecall
from housecall.cli import app
from housecall.cli.group import walk
from housecall.core.config import Settings
from housecall.server.app import create_app
from housecall.store import open_store

RELEASED = Path(__file__).with_name("released.txt")
# What the manual has shown by its whole path, with the parameters that it had then, in order.
BY_PATH = {
    "demo.record": "folder fault service seed before after say",
    "demo.shop.Shop": "folder seed scalable slower",
    "demo.faults.inject": "shop fault service",
    "control.fleet.environment.FleetEnvironment": "services conditions prices",
    "api.knowledge.add": "paths services skills home progress",
    "api.knowledge.add_content": "name content services skills home",
    "api.knowledge.documents": "home",
    "api.knowledge.search": "question services skills limit home",
    "api.knowledge.show": "name home",
    "api.knowledge.remove": "names home",
}


def of_python():
    for name in housecall.__all__:
        thing = getattr(housecall, name)
        if inspect.isfunction(thing):
            yield f"python {name}", set(inspect.signature(thing).parameters)
        else:
            yield f"python {name}", set(getattr(thing, "model_fields", getattr(thing, "__dataclass_fields__", ())))


def of_the_command_line():
    for path, command in walk(get_command(app)):
        flags = (flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
        yield f"housecall {path}", {flag for flag in flags if flag.startswith("-")}


def of_the_server(home):
    with open_store(home) as store:
        paths = create_app(Settings.load(None, home), store).openapi()["paths"]
    for path, methods in paths.items():
        for method, route in methods.items():
            yield f"{method.upper()} {path}", {each["name"] for each in route.get("parameters", ())}


def offered(home):
    return dict([*of_python(), *of_the_command_line(), *of_the_server(home)])


def released():
    lines = (line.partition(":") for line in RELEASED.read_text().splitlines())
    return {name: set(parts.split()) for name, _, parts in lines}


def test_nothing_released_has_gone(home):
    today, before = offered(home), released()
    assert len(before) > 150
    assert before.keys() - today.keys() == set()
    assert {name: parts - today[name] for name, parts in before.items() if parts - today[name]} == {}


@pytest.mark.parametrize(("path", "parameters"), BY_PATH.items(), ids=list(BY_PATH))
def test_what_the_manual_showed_by_its_path_has_not_moved(path, parameters):
    today, before = inspect.signature(pkgutil.resolve_name(f"housecall.{path}")).parameters, parameters.split()
    assert list(today)[: len(before)] == before


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        known = released()
        known |= {name: parts | known.get(name, set()) for name, parts in offered(Path(folder)).items()}
    RELEASED.write_text("".join(" ".join([f"{name}:", *sorted(known[name])]) + "\n" for name in sorted(known)))
