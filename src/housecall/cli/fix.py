"""`housecall fix`, `housecall run` and `housecall fixes`."""

import typer


def register(app: typer.Typer) -> None:
    pass
