"""The views that suit a run's scene. Each is imported when it is used, so that a terminal does not wait for Jinja."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from rich.text import Text

from housecall.core.report import Run

_PACKAGES = {"diagnose": "reports", "gate": "reports.gate", "inspect": "reports.inspection"}


@dataclass(frozen=True)
class Views:
    package: str

    @property
    def terminal(self) -> Callable[..., Text]:
        render: Callable[..., Text] = import_module(f"{self.package}.terminal").render_terminal
        return render

    def markdown(self, run: Run) -> str:
        return str(import_module(f"{self.package}.markdown").render_markdown(run))

    def html(self, run: Run) -> str:
        return str(import_module(f"{self.package}.page").render_html(run))


def views_of(run: Run) -> Views:
    return Views(f"housecall.{_PACKAGES[run.event.scene]}")
