"""A person at a fix: what they are shown, what they are asked, and the exit status."""

import json
import logging
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NoReturn, TypeVar

import typer

from housecall.cli.interrupts import Terminated, status_of
from housecall.cli.output import print_text, terminal
from housecall.cli.progress import progress
from housecall.cli.prompts import Prompt, has_terminal
from housecall.cli.streams import emit, note
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.api.fixing.attending import Attendant
    from housecall.core.config import Settings
    from housecall.core.fixes import Change, Fix
    from housecall.core.previews import Preview
    from housecall.store import Store

FAILED, WAITING, UNVERIFIED = 1, 3, 4
_STATUSES = {"succeeded": 0, "waiting": WAITING, "unverified": UNVERIFIED}

T = TypeVar("T")


@contextmanager
def opened(config: str | None, *, as_json: bool = False, no_wait: bool = False) -> Iterator["Session"]:
    from housecall.core.config import Settings
    from housecall.core.home import home
    from housecall.store import open_store

    settings = Settings.load(config, home())
    with open_store(settings.home) as store:
        yield Session(store, settings, ["--config", config] if config else [], as_json=as_json, no_wait=no_wait)


class _Notes(logging.Handler):
    """Python's own last resort would print a traceback, and redact nothing."""

    def emit(self, record: logging.LogRecord) -> None:
        note(f"warning: {record.getMessage()}")


class Session:
    def __init__(
        self,
        store: "Store",
        settings: "Settings",
        flags: Sequence[str] = (),
        *,
        as_json: bool,
        no_wait: bool = False,
        answer: Callable[["Fix"], bool | None] | None = None,
    ) -> None:
        """`flags` are those that a suggested command needs too. `answer` stands in for the person."""
        from housecall.reports.screen import Screen

        console = terminal()
        self.store, self.settings, self.user = store, settings, local_user()
        self.screen = Screen(max(console.width, 40), console.encoding)
        self._flags, self._json, self._no_wait = flags, as_json, no_wait
        self._stand_in = answer
        self._seen: Fix | None = None
        self._shown: tuple[Change, ...] = ()  # what the dry run above has put on the screen
        self._asked: tuple[Change, ...] = ()
        self._prompt = Prompt()

    def looking(self, work: Callable[[], T]) -> T:
        with progress("Looking") as say:
            say("reading the devices")
            return work()

    def offer(self, preview: "Preview", words: Sequence[str], *, apply: bool) -> NoReturn:
        """`words` are those of the command, less its flags."""
        from housecall.core.errors import HousecallError

        if self._no_wait and not apply:
            raise HousecallError("--no-wait goes with --apply.")
        if not (apply and preview.possible):
            self.show_preview(preview, shlex.join(["housecall", *words, *self._flags, "--apply"]))
            raise typer.Exit(0 if preview.possible else FAILED)
        self._finish(preview.fix.id, lambda: self._carry_out(preview))

    def _carry_out(self, preview: "Preview") -> "Fix":
        from housecall.api.fixing.attending import carry_out

        if self._json:
            for warning in preview.warnings:
                note(f"warning: {warning}")
        else:
            self.show_preview(preview, "")
            emit("\n")
            self._shown = tuple(each.change for each in preview.steps if each.change) if sys.stdout.isatty() else ()
        return carry_out(self.store, self.settings, preview.fix, self._attendant())

    def resume(self, fix_id: str) -> NoReturn:
        from housecall.api.fixing.attending import resume

        fix = self.store.fixes.find(fix_id)
        self._finish(fix.id, lambda: resume(self.store, self.settings, fix.id, self._attendant()))

    def show_preview(self, preview: "Preview", command: str) -> None:
        from housecall.cli.streams import safe
        from housecall.reports.fix_terminal import render_preview

        if self._json:
            dumped = preview.model_dump(mode="json")
            emit(json.dumps(dumped.pop("fix") | dumped | {"possible": preview.possible}) + "\n")
        else:
            quotable = "`" not in command and safe(command) == command
            print_text(render_preview(preview, self.screen, command if quotable else "the same command, with --apply"))

    def show(self, fix: "Fix", *, whole: bool = False) -> None:
        from housecall.reports.fix_terminal import render_fix

        if self._json:
            emit(fix.model_dump_json() + "\n")
            return
        decisions = self.store.guard.decisions(fix.id) if whole else None
        suffix = "".join(f" {shlex.quote(flag)}" for flag in self._flags)
        print_text(render_fix(fix, self.screen, decisions, orphaned=self.is_orphaned(fix), suffix=suffix))

    def is_orphaned(self, fix: "Fix") -> bool:
        from housecall.api.fixing.runners import is_orphaned

        return is_orphaned(self.store, self.settings, fix)

    def _finish(self, fix_id: str, work: Callable[[], "Fix"]) -> NoReturn:
        from housecall.core.errors import StoreError

        log, notes = logging.getLogger("housecall"), _Notes(logging.WARNING)
        log.addHandler(notes)
        try:
            fix, status = self._outcome(fix_id, work)
        except StoreError:
            self._prompt.withdraw()
            self._say_unfinished()
            raise
        finally:
            log.removeHandler(notes)
        self._prompt.withdraw()
        if fix is None:
            note("Interrupted before it began. Nothing was changed.")
        else:
            emit("" if self._json else "\n")
            self.show(fix)
        raise typer.Exit(status)

    def _outcome(self, fix_id: str, work: Callable[[], "Fix"]) -> tuple["Fix | None", int]:
        try:
            fix = work()
        except (KeyboardInterrupt, Terminated) as ending:
            return self.store.fixes.get(fix_id), status_of(ending)
        return fix, _STATUSES.get(fix.status, FAILED)

    def _say_unfinished(self) -> None:
        """From what was last seen, since the database cannot be asked."""
        from housecall.core.fixes import ENDED

        if not (fix := self._seen) or fix.status in ENDED:
            return
        note(f"The fix {fix.id} is NOT finished. Unless it is cancelled, `housecall serve` will go on with it.")
        if fix.status == "running" and fix.current:
            note(f"This may have been sent: {fix.current.summary}")
        resume, cancel = (
            shlex.join(["housecall", "fixes", verb, fix.id, *self._flags]) for verb in ("resume", "cancel")
        )
        note(f"Once the database works, run `{resume}` or `{cancel}`.")

    def _attendant(self) -> "Attendant":
        from housecall.api.fixing.attending import Attendant

        return Attendant(self.user, self._watch, self._stand_in or self._answer, self._say, waits=not self._no_wait)

    def _say(self, words: str) -> None:
        self._prompt.withdraw()
        note(f"{datetime.now(UTC):%H:%M:%S}  {words}")

    def _watch(self, fix: "Fix") -> None:
        from housecall.reports.fixes import news

        if self._seen is None:
            self._say(f"Fix {fix.id}. Times are UTC.")
        elif self._seen.status == "waiting" and fix.status != "waiting":
            for said in self.store.guard.decisions(fix.id)[-1:]:
                if said.at >= self._seen.updated_at:
                    self._say(f"{said.verdict.capitalize()} by {said.by}")
            self._asked = ()
        for line in news(self._seen, fix):
            self._say(line)
        self._seen = fix

    def _answer(self, fix: "Fix") -> bool | None:
        if fix.awaiting != self._asked:
            self._asked = fix.awaiting
            self._ask(fix)
        return self._prompt.answer()

    def _ask(self, fix: "Fix") -> None:
        from rich.console import Console

        from housecall.reports.fix_terminal import render_awaiting

        if self._no_wait:
            return
        self._prompt.withdraw()
        if any(change not in self._shown for change in fix.awaiting):
            Console(stderr=True).print(render_awaiting(fix.awaiting, self.screen), soft_wrap=True)
        self._shown = ()
        if not has_terminal():
            command = shlex.join(["housecall", "approve", fix.id, *self._flags])
            self._say(f"Waiting for an approval in the console, in Slack, or by `{command}`")
            return
        what = "this change" if len(fix.awaiting) == 1 else f"these {len(fix.awaiting)} changes"
        self._prompt.ask(f"Approve {what}?")
