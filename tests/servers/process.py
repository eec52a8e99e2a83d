"""Start a real server on loopback for a test, and end it afterwards."""

import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

HOST = "127.0.0.1"
PLAIN = {"trust_env": False, "verify": False}  # for httpx, which would load every root certificate for each request
# Where `.ci/servers` installs those that Debian does not package.
_USUAL = Path("/opt") if os.geteuid() == 0 else Path.home() / ".cache"
PREFIX = Path(os.environ.get("HOUSECALL_SERVERS") or _USUAL / "housecall-servers")


def program(name):
    """Its path. Without it a test is skipped, except in CI, where that would hide the test."""
    found = shutil.which(name) or shutil.which(name, path=PREFIX / "bin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; .ci/servers installs it")
    return found


def _own_ports():
    """Below those that the kernel hands out, and apart from other test workers', since one may be bound much later."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = list(range(20_000 + worker, 30_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))))
    random.SystemRandom().shuffle(ports)
    return itertools.cycle(ports)


_PORTS = _own_ports()


def _is_free(port):
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def free_ports(count=1):
    return list(itertools.islice(filter(_is_free, _PORTS), count))


def wait_until(condition, what, seconds=120):
    """The condition's first true value. The limit only ends a test that would otherwise hang."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return value


def answers(url, **options):
    try:
        return httpx.get(url, timeout=5, **PLAIN | options).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def running(command, folder, ready, *, seconds=120, **options):
    """Run a server until the block ends. Its output goes to a log in the folder, and is shown if it dies early."""
    name = Path(command[0]).name
    log = Path(folder) / f"{name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, cwd=folder, start_new_session=True, **options
        )

    def is_up():
        if process.poll() is not None:
            raise RuntimeError(f"{name} ended at once:\n{log.read_text(errors='replace')[-3000:]}")
        return ready()

    try:
        wait_until(is_up, f"{name} to start", seconds)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
