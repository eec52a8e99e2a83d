"""The approval prompts, on a real pseudo-terminal."""

import os
import pty
import select
import sys

import pytest

from housecall.cli import prompts


@pytest.fixture
def type_in(monkeypatch):
    keyboard, terminal = pty.openpty()
    with os.fdopen(terminal) as stdin:

        def type_in(text):
            os.write(keyboard, text.encode())
            select.select([stdin], [], [], 60)

        monkeypatch.setattr(sys, "stdin", stdin)
        yield type_in
    os.close(keyboard)


@pytest.mark.parametrize(("typed", "answer"), [("y\n", True), (" YES\n", True), ("\n", False), ("yy\n", False)])
def test_only_a_yes_typed_after_the_question_approves(type_in, typed, answer):
    prompt = prompts.Prompt()
    type_in("y\n")
    assert prompt.answer() is None
    prompt.ask("Approve?")
    assert prompt.answer() is None
    type_in(typed)
    assert prompt.answer() is answer


def test_a_question_that_was_withdrawn_takes_no_answer(type_in):
    prompt = prompts.Prompt()
    prompt.ask("Approve?")
    prompt.withdraw()
    type_in("y\n")
    assert prompt.answer() is None


def test_the_prompt_that_waits_also_forgets_a_yes_typed_before_it(type_in, monkeypatch):
    def ask(question, **_):
        type_in("n\n")
        return sys.stdin.readline() == "y\n"

    monkeypatch.setattr(prompts.typer, "confirm", ask)
    type_in("y\n")
    assert prompts.confirm("Approve?") is False
