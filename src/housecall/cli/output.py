"""Where a report goes, and in which form."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

import typer

from housecall.cli.streams import emit, note, safe

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from housecall.core.report import Health, Run
    from housecall.reports.screen import Screen

STDOUT = "-"

UNWELL = 1  # the exit status of a check that fails

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
MarkdownOption = Annotated[
    str | None, typer.Option("--markdown", metavar="FILE", help="Write the report as Markdown; - is standard output.")
]
HtmlOption = Annotated[
    str | None, typer.Option("--html", metavar="FILE", help="Write the report as one web page; - is standard output.")
]
VerboseOption = Annotated[bool, typer.Option("--verbose", "-v", help="Print all of the report, not one screen.")]


def terminal() -> "Console":
    """Standard output, with its width and its encoding."""
    from rich.console import Console

    console = Console()
    if console.is_dumb_terminal:  # which Rich takes for 80 columns, whatever it has
        console.size = shutil.get_terminal_size()
    return console


def screen() -> "Screen":
    """As wide as the terminal, for a table."""
    from housecall.reports.screen import Screen

    console = terminal()
    return Screen(console.width, console.encoding)


def prose_screen() -> "Screen":
    """No wider than reads well."""
    from housecall.reports.entries import screen_of

    console = terminal()
    return screen_of(console.width, console.encoding)


def print_json(objects: Iterable[object]) -> None:
    """One a line."""
    emit("".join(json.dumps(each) + "\n" for each in objects))


def print_lines(lines: Iterable[str]) -> None:
    """Folded between words on a terminal. A pipe gets each line whole, for grep."""
    if not sys.stdout.isatty():
        emit("".join(f"{safe(line)}\n" for line in lines))
        return
    fitted = screen()
    emit("".join(f"{row.plain}\n" for line in lines for row in fitted.wrap(line, margin=0, indent=2)))


def print_report(report: "Run", *, verbose: bool = False) -> None:
    """Print the terminal view on standard output."""
    from housecall.reports.views import views_of

    console = terminal()
    render = views_of(report).terminal
    print_text(render(report, width=console.width, encoding=console.encoding, verbose=verbose))


def print_health(found: "Sequence[Health]", as_json: bool, where: str) -> None:
    """Exits if one is not ok, saying `where` it can be mended."""
    from housecall.reports.health import render_health

    if as_json:
        print_json(each.model_dump() for each in found)
    else:
        console = terminal()
        print_text(render_health(found, width=console.width, encoding=console.encoding))
    if not all(each.ok for each in found):
        note(where)
        raise typer.Exit(UNWELL)


def print_text(text: "Text") -> None:
    """Print styled text as it is laid out, in colour where colour is wanted."""
    console = terminal()
    with console.capture() as captured:
        console.print(text, soft_wrap=True)
    emit(captured.get())


@dataclass(frozen=True)
class Output:
    """The output options of one command."""

    silent: ClassVar[bool] = False  # no progress and no headings, for cron, which mails whatever is printed

    json: bool
    markdown: str | None
    html: str | None
    verbose: bool
    bundle: str | None = None
    reports: int = 1

    @property
    def _files(self) -> dict[str, str]:
        named = {"--markdown": self.markdown, "--html": self.html, "--bundle": self.bundle}
        return {flag: file for flag, file in named.items() if file is not None}

    @property
    def on_screen(self) -> bool:
        return not self.json and STDOUT not in self._files.values()

    def check(self) -> None:
        """Refuse now what would fail, or lose a result, after the work is done."""
        from housecall.core.errors import HousecallError

        printed = ["--json"] * self.json + [f"{flag} -" for flag, file in self._files.items() if file == STDOUT]
        if len(printed) > 1:
            raise HousecallError(f"{' and '.join(printed)} would share standard output. Name a file instead of -.")
        if self.html == STDOUT and self.reports > 1:
            raise HousecallError("--html - takes one bundle, since a page holds one report. Name a file instead.")
        if self.bundle == STDOUT and sys.stdout.isatty():
            raise HousecallError("--bundle - would print a zip on the terminal. Name a file, or redirect the output.")
        paths = {flag: Path(file) for flag, file in self._files.items() if file != STDOUT}
        for flag, path in paths.items():
            if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where it may not look
                raise HousecallError(f"{flag}: {path} is a folder. Name a file.")
            if not os.path.isdir(path.parent):  # noqa: PTH112
                raise HousecallError(f"{flag}: there is no folder {path.parent}.")
        if len({os.path.realpath(path) for path in paths.values()}) < len(paths):
            raise HousecallError(f"{' and '.join(paths)} must each name a different file.")

    def save(self, report: "Run", position: int = 1) -> None:
        """Write the Markdown and HTML that were asked for. `position` counts the command's reports from 1."""
        from housecall.reports.views import views_of

        views = views_of(report)
        if self.markdown is not None:
            separator = "\n" if self.markdown == STDOUT and position > 1 else ""
            write_file(self._numbered(self.markdown, position), (separator + views.markdown(report)).encode())
        if self.html is not None:
            write_file(self._numbered(self.html, position), views.html(report).encode())

    def show(self, report: "Run") -> None:
        """Print the JSON line or the terminal view, unless a file has taken standard output."""
        from housecall.reports.json_line import render_json
        from housecall.reports.story import answer, unread

        if self.json:
            emit(render_json(report, verbose=self.verbose) + "\n")
        elif self.on_screen:
            print_report(report, verbose=self.verbose)
        # On a terminal the view has just said this, and saying it twice would push the answer off the screen.
        if not (self.on_screen and sys.stdout.isatty()):
            losses = [f"{source.name}: {answer(source)}" for source in unread(report)]
            for warning in (*losses, *report.warnings):
                note(f"warning: {report.bundle}: {warning}")

    def _numbered(self, file: str, position: int) -> str:
        """With several bundles, `report.html` stands for `report-1.html`, `report-2.html` and so on."""
        if file == STDOUT or self.reports == 1:
            return file
        path = Path(file)
        return str(path.with_stem(f"{path.stem}-{position:0{len(str(self.reports))}}"))


def write_file(file: str, content: bytes, *, private: bool = False) -> None:
    from housecall.core.errors import HousecallError
    from housecall.core.files import write_whole

    if file == STDOUT:
        emit(content)
        return
    try:
        write_whole(Path(file), content, private=private)
    except OSError as error:
        raise HousecallError(f"Cannot write {file}: {error.strerror}.") from error
    note(f"Wrote {file}")
