"""The command as a real process, with a source that never answers."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.servers.kubernetes import write_kubeconfig
from tests.servers.process import HOST, wait_until
from tests.stacks import configure

PATIENCE = 120  # only ends a test that would otherwise hang
FOR_EVER = {"timeout": "1h", "deadline": "1h"}
# A job in the background inherits Ctrl-C as ignored.
MAIN = "import signal; signal.signal(2, signal.default_int_handler); from housecall.cli import main; main()"


@contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, "-c", MAIN, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def test_ctrl_c_ends_a_diagnosis_that_waits_for_a_server(home):
    with socket.create_server((HOST, 0)) as server:
        server.settimeout(PATIENCE)
        configure(home, cluster={"type": "kubernetes", "url": f"http://{HOST}:{server.getsockname()[1]}", **FOR_EVER})
        with started("diagnose") as process, server.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 130


def test_ctrl_c_ends_a_credential_plugin_too(home):
    user = {"exec": {"command": "sh", "args": ["-c", 'echo $$ > "$0"; exec sleep 300', str(mark := home / "pid")]}}
    path = write_kubeconfig(home / "config", {"server": f"https://{HOST}:1"}, user)  # it never comes to be asked
    configure(home, cluster={"type": "kubernetes", "kubeconfig": str(path), **FOR_EVER})
    with started("doctor") as process:
        plugin = psutil.Process(int(wait_until(lambda: mark.exists() and mark.read_text(), "the plugin")))
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130

    def ended():
        try:
            return plugin.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(ended, "the plugin's end")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a file that blocks its reader")
def test_a_source_that_is_stuck_in_a_thread_does_not_keep_the_process(home):
    os.mkfifo(home / "stuck")
    configure(home, cluster={"type": "kubernetes", "kubeconfig": "stuck", "deadline": "10ms"})
    with started("doctor") as process:
        assert b"no answer" in process.communicate(timeout=PATIENCE)[0]
        assert process.returncode == 1
