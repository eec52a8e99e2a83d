"""Who a worker is, and whether another is still there."""

import os
import secrets
import socket
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import psutil

from housecall.store.workers import Heartbeat, Identity

BEAT_SECONDS = 5.0
DEAD_AFTER = timedelta(seconds=30)  # six missed beats: a pause or a slow disk is not a death


def new_identity() -> Identity:
    """Never used twice, so a worker that comes back cannot be confused with the one that died."""
    host = socket.gethostname()
    return Identity(
        id=f"{host}-{secrets.token_hex(4)}",
        host=host,
        release=version("housecall"),
        process=f"{os.getpid()}@{_process_table()}",
        started_at=datetime.now(UTC),
    )


def is_alive(heartbeat: Heartbeat, dead_after: timedelta = DEAD_AFTER) -> bool:
    return heartbeat.age <= dead_after and not _has_ended(heartbeat.worker)


def _has_ended(worker: Identity) -> bool:
    """On its own machine a death shows at once, so a restart need not wait for heartbeats to be missed."""
    pid, _, table = worker.process.partition("@")
    if table != _process_table():
        return False
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return not psutil.pid_exists(int(pid))  # another user's may only be hidden
    except psutil.Error:
        return False


def _process_table() -> str:
    """Equal for processes that see the same process ids. Containers on one host do not."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()}/{boot}/{Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return f"{socket.gethostname()}/{psutil.boot_time():.0f}"
