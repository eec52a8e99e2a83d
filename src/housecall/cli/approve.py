"""Approvals, the policy and the stop switch."""

import typer


def register(app: typer.Typer) -> None:
    pass
