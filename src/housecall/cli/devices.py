"""`housecall devices` and `housecall actions`. None of these changes anything."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.conventions import Listing
from housecall.cli.options import ConfigOption
from housecall.cli.output import UNWELL, JsonOption, print_health, print_json, print_text, terminal
from housecall.cli.progress import progress
from housecall.cli.streams import note

if TYPE_CHECKING:
    from housecall.core.config import Settings
    from housecall.devices.catalogue import Catalogue
    from housecall.devices.registry import Devices

_NONE = "No device is configured, so nothing can be changed. To add one, see `devices:` in docs/devices.md."

devices = typer.Typer(cls=Listing, help="List and check the devices that fixes can act on.")
actions = typer.Typer(cls=Listing, help="List, show and check the actions that fixes are made of.")


def register(app: typer.Typer) -> None:
    app.add_typer(devices, name="devices")
    app.add_typer(actions, name="actions")


@devices.command("list")
def list_devices(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List each device with its connections and the actions that it can run. Connects to none."""
    from housecall.devices.describing import device_facts

    found, catalogue = _load(config)
    if not found and not found.problems:
        note(_NONE)
    rows = [device_facts(device, catalogue) for device in found.values()]
    if as_json:
        print_json(rows)
        return
    lines = []
    for row in rows:
        lines += [
            ("Device", ": ".join(filter(None, [row["name"], row["description"]]))),
            ("Through", ", ".join(row["connections"])),
            ("Has", ", ".join([*row["capabilities"], *(f"{key}={value}" for key, value in row["labels"].items())])),
            ("Serves", ", ".join(row["serves"])),
            ("Actions", ", ".join(row["actions"]) or "None: no action uses these connections"),
        ]
    _print_lines(lines, first="Device")


@devices.command("check")
def check_devices(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Default: all of them.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Try each connection, and say how to mend those that fail. Exit status 1 if one does."""
    from housecall.api import checking

    settings = _settings(config)
    if not settings.config.devices and not names:
        note(_NONE)
        return
    with progress("Checking the devices"):
        found = checking.check_devices(settings, names)
    print_health(found, as_json, f"The devices are set in {settings.path}")


@actions.command("list")
def list_actions(
    device: Annotated[str | None, typer.Option("--device", metavar="NAME", help="Only those it can run.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List the built-in actions, and those in `actions/` beside the configuration."""
    from housecall.devices.describing import action_facts

    found, catalogue = _load(config)
    if device is not None:
        _require("device", device, list(found))
    names = [name for name in catalogue if device is None or not found[device].lacks(catalogue[name])]
    rows = [action_facts(name, catalogue, found) for name in names]
    if as_json:
        print_json(rows)
    else:
        _print_lines([(row["name"], row["description"]) for row in rows])


@actions.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `housecall actions list` shows it.")],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show what an action takes, reads, sends and undoes, and where it can run."""
    from housecall.devices.describing import action_facts, action_lines

    found, catalogue = _load(config)
    _require("action", name, list(catalogue))
    if as_json:
        print_json([action_facts(name, catalogue, found)])
    else:
        _print_lines(list(action_lines(name, catalogue, found)))


@actions.command("check")
def check_actions(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Files or folders. Default: the `actions` folder.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check files of actions, without any device. Exit status 1 if one has a mistake."""
    from housecall.core.report import Health
    from housecall.devices.catalogue import actions_folder, load_actions, load_files

    catalogue = load_files(files) if files else load_actions(_settings(config))
    own = [name for name in catalogue if not catalogue.is_builtin(name)]
    found = [Health(name=name, ok=True, detail=str(catalogue.files[name])) for name in own]
    found += [Health(name="actions", ok=False, detail=problem) for problem in catalogue.problems]
    if not found:
        where = ", ".join(map(str, files or [actions_folder(_settings(config))]))
        note(f"There are no files of actions in {where}. To write one, see docs/actions.md.")
        raise typer.Exit(UNWELL if files else 0)
    print_health(found, as_json, "An action with a mistake is left out. The others still load.")


def _settings(config: str | None) -> "Settings":
    from housecall.core.config import Settings
    from housecall.core.home import home

    return Settings.load(config, home())


def _load(config: str | None) -> tuple["Devices", "Catalogue"]:
    from housecall.devices.catalogue import load_actions
    from housecall.devices.registry import read_devices

    settings = _settings(config)
    found, catalogue = read_devices(settings), load_actions(settings)
    for problem in (*found.problems.values(), *catalogue.problems):
        note(f"warning: {problem}")
    return found, catalogue


def _require(kind: str, name: str, known: list[str]) -> None:
    from housecall.core.errors import HousecallError
    from housecall.devices.kinds import nearest

    if name not in known:
        raise HousecallError(f"There is no usable {kind} {name!r}{nearest(name, known)}")


def _print_lines(lines: list[tuple[str, str]], first: str | None = None) -> None:
    """A blank line goes before each label that is `first`."""
    from housecall.reports.screen import BLANK, Entry, Screen, compose

    if not lines:
        return
    console = terminal()
    margin = max(len(label) for label, _ in lines) + 2
    screen = Screen(max(console.width, margin + 30), console.encoding)
    entries: list[Entry] = []
    for label, text in lines:
        entries += [BLANK] if label == first and entries else []
        entries.append(Entry(label, screen.wrap(text, margin=margin, indent=2), margin=margin))
    print_text(compose(entries))
