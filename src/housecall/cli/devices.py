"""`housecall devices` and `housecall actions`."""

import typer


def register(app: typer.Typer) -> None:
    pass
