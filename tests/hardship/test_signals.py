"""Ctrl-C, SIGTERM and closed streams, sent to real processes."""

import json
import os
import signal
import socket
from textwrap import dedent

import pytest

from housecall.core.access import Actor
from housecall.core.config import Settings
from housecall.server.mcp import transports
from tests.hardship.processes import PATIENCE, ended, hear, run, started
from tests.servers.process import HOST
from tests.stacks import configure

# Does something when the named module is first imported.
AT_IMPORT = """
import signal, sys, time
def at_import(event, arguments):
    if event == "import" and arguments[0] == "{module}":
        act()
sys.addaudithook(at_import)
"""


def at_import(module, act):
    return AT_IMPORT.format(module=module) + dedent(act)


def test_ctrl_c_before_the_commands_are_loaded_is_silent():
    act = "def act(): signal.raise_signal(2)"
    assert run("runs", first=at_import("typer", act)) == (-signal.SIGINT, "", "")  # which a shell reports as 130


def test_a_library_that_turns_ctrl_c_into_its_own_error_is_not_called_a_bug():
    act = """
    def act():
        try:
            signal.raise_signal(2)
        except KeyboardInterrupt:
            raise ImportError("PyCapsule_Import could not import module") from None
    """
    assert run("runs", first=at_import("sqlalchemy", act)) == (130, "", "Interrupted.\n")


def test_ctrl_c_that_lands_in_a_finaliser_still_ends_the_command():
    act = """
    class Litter:
        def __del__(self):
            signal.raise_signal(2)
    def act():
        Litter()
        for _ in range(6000):
            time.sleep(0.1)
    """
    assert run("runs", first=at_import("sqlalchemy", act)) == (130, "", "Interrupted.\n")


IN_A_LOOP = """
import asyncio, signal, time
from housecall.cli import app, interrupts
{work}
def command():
    loop = asyncio.new_event_loop()
    loop.run_until_complete(work(loop))
    time.sleep(600)
app.command("work")(command)
"""


def test_a_signal_inside_a_task_is_not_logged_as_its_failure():
    work = """
    interrupts.LOOP_SECONDS = 600
    async def aside(): signal.raise_signal(15)
    async def work(loop):
        loop.create_task(aside())
        await asyncio.sleep(600)
    """
    assert run("work", first=IN_A_LOOP.format(work=dedent(work))) == (143, "", "Interrupted.\n")


@pytest.mark.parametrize(
    "trouble",
    ["signal.raise_signal(15); time.sleep(600)", "loop.call_soon(signal.raise_signal, 15)"],
    ids=["blocked", "at its last turn"],
)
def test_a_signal_is_not_lost_on_a_loop_that_never_comes_to_it(trouble):
    work = f"interrupts.LOOP_SECONDS = 0.01\nasync def work(loop): {trouble}"
    assert run("work", first=IN_A_LOOP.format(work=work)) == (143, "", "Interrupted.\n")


def test_ctrl_c_at_a_question_has_the_usual_status():
    asking = "import typer; from housecall.cli import app; app.command('sure')(lambda: typer.confirm('Sure?'))"
    with started("sure", first=asking) as process:
        assert process.stdout.read(5) == "Sure?"
        process.send_signal(signal.SIGINT)
        assert ended(process)[0] == 130


def test_ctrl_c_while_python_shuts_down_gives_no_traceback():
    assert run("--version", first="import atexit; atexit.register(signal.raise_signal, 2)")[0] == 130


def test_under_nohup_a_terminal_that_closes_is_ignored():
    act = """
    signal.signal(1, signal.SIG_IGN)
    def act(): signal.raise_signal(1)
    """
    assert run("--version", first=at_import("importlib.metadata", act) + "\nimport typer")[0] == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_backup_that_is_ended_leaves_no_copy_of_the_database_behind(home, tmp_path, number):
    (home / "housecall.db").touch()
    first = f"from housecall.store import archive; archive.pack = lambda *_: signal.raise_signal({number})"
    assert run("backup", tmp_path / "nightly.zip", first=first) == (128 + number, "", "Interrupted.\n")
    assert list(tmp_path.iterdir()) == []


def test_a_watched_gate_that_is_ended_neither_passes_nor_fails(home):
    with socket.create_server((HOST, 0)) as server:
        server.settimeout(PATIENCE)
        url = f"http://{HOST}:{server.getsockname()[1]}"
        configure(home, metrics={"type": "prometheus", "url": url, "timeout": "1h", "deadline": "1h"})
        with started("gate", "--service", "cart", "--since", "5m", "--watch") as process, server.accept()[0]:
            process.terminate()
            assert ended(process)[:2] == (143, "")


def test_ctrl_c_ends_the_mcp_server_though_its_input_stays_open():
    with started("mcp") as process:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(signal.SIGINT)
        assert ended(process) == (130, "", "Interrupted.\n")


def test_an_mcp_client_that_leaves_without_its_answer_is_a_closed_pipe(home, monkeypatch):
    async def converse(_):
        raise ExceptionGroup("as the SDK raises it", [BrokenPipeError()])

    monkeypatch.setattr(transports, "_converse", converse)
    with pytest.raises(BrokenPipeError):
        transports.serve_stdio(Settings.load(None, home), Actor(name="agent", role="agent"), None)


def test_a_second_ctrl_c_does_not_cut_off_the_servers_requests(monkeypatch):
    monkeypatch.setenv("HOUSECALL_TOKEN", "t" * 32)
    twice = """
    import uvicorn
    async def main_loop(self):
        signal.raise_signal(2)
        signal.raise_signal(2)
    uvicorn.Server.main_loop = main_loop
    """
    with started("serve", "--port", 0, first=dedent(twice)) as process:
        log = hear(process, "has stopped")
        assert ("Traceback" in log, ended(process)[0]) == (False, 0)


@pytest.mark.parametrize("words", [["--help"], ["gate", "--help"]])
def test_help_into_a_closed_pipe_is_not_taken_for_a_failure(words):
    reading, writing = os.pipe()
    os.close(reading)
    assert run(*words, stdout=writing) == (141, "", "")
    os.close(writing)


def test_a_command_that_is_started_with_no_standard_output_still_runs():
    assert run("--version", preexec_fn=lambda: os.close(1)) == (0, "", "")
