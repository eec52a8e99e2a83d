"""The terminal's side of a session of `housecall stabilize`."""

import shlex
import signal
import threading
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from housecall.api.stabilizing import deciding
from housecall.api.stabilizing.running import ONE_LOOK, Attendant, Wish, stabilize
from housecall.cli.prompts import Prompt, has_terminal
from housecall.cli.streams import emit, note, safe
from housecall.control.live.meter import Meter
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.policy import Permission
from housecall.core.stabilizing import Moment, Session
from housecall.core.users import local_user
from housecall.reports import stabilizing as words
from housecall.store import Store

_SIGNALS = {
    "SIGINT": "Ctrl-C was pressed.",
    "SIGTERM": "Its process was told to end.",
    "SIGHUP": "Its terminal closed.",
}


def say(lines: Iterable[str]) -> None:
    emit("".join(safe(each) + "\n" for each in lines))


def warn_of_debts(store: Store) -> None:
    for each in deciding.unfinished(store):
        if each.status == "owing":
            note(f"warning: {words.debt(each)}")


def attend(
    store: Store,
    settings: Settings,
    wish: Wish,
    *,
    as_json: bool,
    config: str | None = None,
    meter: Meter | None = None,
    approves: bool = False,
) -> bool:
    """Whether it ran, met no refusal, and owes nothing. With `approves`, no question is asked."""
    if wish.apply:
        for each in deciding.settle(store, settings, deciding.PATIENCE):
            note(f"From the earlier session {each.session.id}: {words.headline(each)}")
    warn_of_debts(store)
    with ExitStack() as stack:
        terminal = _Terminal(stack, as_json, config, approves)
        attendant = Attendant(local_user(), terminal.begun, terminal.answer, terminal.watch, lambda: terminal.reason)
        try:
            account = stabilize(store, settings, wish, attendant, meter)
        except BaseException:
            terminal.report_failure(store)
            raise
    terminal.prompt.withdraw()
    if as_json:
        emit(account.model_dump_json() + "\n")
    elif not wish.once:
        say(["", *words.outcome(account)])
    elif account.reason == ONE_LOOK:
        say(["", words.headline(account)])
    return not (account.owed or account.session.refused or (wish.apply and not account.session.grant))


class _Terminal:
    def __init__(self, stack: ExitStack, as_json: bool, config: str | None, approves: bool) -> None:
        self.reason = ""  # for which a signal ends it
        self._stack, self._as_json, self._approves = stack, as_json, approves
        self._flags = ["--config", config] if config else []
        self._session: Session | None = None
        self._handlers = {each: signal.getsignal(each) for each in signal.Signals if each.name in _SIGNALS}
        self._sieve = words.Sieve()
        self._asked = False
        self.prompt = Prompt()

    def begun(self, session: Session, permission: Permission) -> None:
        self._session = session
        self._catch_signals()
        for warning in session.warnings:
            note(f"warning: {warning}")
        if self._as_json:
            emit(session.model_dump_json() + "\n")
        elif not session.acts:
            say([f"Session {session.id} only shows what it would do. To act, add --apply.", ""])
            say([*words.terms(session), ""] * bool(session.knobs))
        else:
            say([f"Session {session.id}", "", *words.terms(session), ""])
            say([words.promise(session)] * (permission.verdict != "forbidden"))
        if permission.verdict == "forbidden" and (permission.lines or not session.acts):
            note(f"{'It cannot' if session.acts else 'With --apply, it could not'} act: {permission.reason}")
            for line in ["This would allow it:", *permission.lines.splitlines(), ""] * bool(permission.lines):
                note(line)

    def answer(self, session: Session) -> bool | None:
        if not self._asked:
            self._asked = True
            if self._approves:
                return True
            command = shlex.join(["housecall", "stabilize", "approve", session.id, *self._flags])
            note(f"Waiting for an approval{' here,' * has_terminal()} in the console, or by `{command}`")
            if has_terminal():
                self.prompt.ask("Approve?")
        return self.prompt.answer()

    def watch(self, moment: Moment) -> None:
        assert self._session
        self.prompt.withdraw()
        if self._as_json:
            emit(moment.model_dump_json() + "\n")
        elif self._sieve.is_news(moment):
            say([words.line(moment, self._session)])

    def report_failure(self, store: Store) -> None:
        """Whatever went wrong, nobody may be left to think that the settings are back when they are not."""
        if self._session and self._session.acts:
            lines = [f"Settings may not have been handed back. Run: housecall stabilize end {self._session.id}"]
            with suppress(HousecallError):
                # A database that takes no writes still has it as acting.
                if (account := deciding.account(store, self._session.id)).status != "acting":
                    lines = words.outcome(account)
            for line in lines:
                note(line)

    def _catch_signals(self) -> None:
        def caught(number: int, _: object) -> None:
            if self.reason and number == signal.SIGINT:
                raise KeyboardInterrupt
            if not self.reason and self._session and self._session.acts and number == signal.SIGINT:
                note(" Ending, and handing back. Ctrl-C again leaves at once.")
            self.reason = self.reason or _SIGNALS[signal.Signals(number).name]

        for number, handler in self._handlers.items():
            # Under nohup, a terminal that closes is to be ignored.
            if threading.current_thread() is threading.main_thread() and handler != signal.SIG_IGN:
                self._stack.callback(signal.signal, number, handler)
                signal.signal(number, caught)
