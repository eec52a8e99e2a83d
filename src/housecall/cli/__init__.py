"""The `housecall` command. Commands import what they need when they run, so that `--help` is instant."""

from typing import Annotated

import typer

from housecall.cli import (
    approve,
    ask,
    authoring,
    capture,
    change,
    control,
    correct,
    demo,
    devices,
    diagnose,
    fix,
    gate,
    incidents,
    inspect,
    knowledge,
    maintain,
    mcp,
    memory,
    models,
    notify,
    router,
    runs,
    serve,
    setup,
    skills,
    stabilize,
)
from housecall.cli.group import Commands
from housecall.cli.interrupts import heeded, status_of
from housecall.cli.streams import emit, open_streams
from housecall.core import garbage

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    rich_markup_mode=None,  # plain help starts much sooner
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(diagnose.diagnose)
app.command()(gate.gate)
app.command()(inspect.inspect)
app.command()(capture.capture)
app.command()(runs.show)
app.command()(setup.init)
app.command()(setup.doctor)
app.command()(demo.demo)
app.add_typer(change.app, name="change")
app.add_typer(inspect.findings, name="findings")
app.add_typer(runs.app, name="runs")
app.add_typer(skills.app, name="skills")
authoring.register(skills.app)
for commands in (
    fix,
    approve,
    stabilize,
    devices,
    ask,
    control,
    correct,
    knowledge,
    memory,
    mcp,
    models,
    router,
    serve,
    incidents,
    notify,
    maintain,
):
    commands.register(app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        emit(f"housecall {version('housecall')}\n")
        raise typer.Exit


@app.callback()
def _housecall(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find what broke, since when, why, and what to do next."""


def main() -> None:
    garbage.postpone()
    open_streams()
    try:
        with heeded():
            app(prog_name="housecall")
    except KeyboardInterrupt as interrupt:  # before or after the command, which answers its own
        raise SystemExit(status_of(interrupt)) from None
