"""A real OpenSSH server on loopback, with keys of its own, that lets the present user in."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.servers.process import HOST, free_ports, program, running


@dataclass(frozen=True)
class Sshd:
    folder: Path
    port: int
    process: subprocess.Popen

    @property
    def host_key(self):
        return (self.folder / "host_key.pub").read_text().strip()

    @property
    def settings(self):
        """For a device's `shell`."""
        return {
            "host": HOST,
            "port": self.port,
            "user": getpass.getuser(),
            "key_file": str(self.folder / "user_key"),
            "known_hosts": str(self.folder / "known_hosts"),
        }

    def drop_connections(self):
        """End every session and what it runs, as a reboot would. New logins still work."""
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.send_signal(signal.SIGKILL)


def new_key(path):
    """The public half."""
    if not path.exists():
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text().strip()


@contextmanager
def sshd(folder, *, port=None, sftp=True, options=()):
    """Started again in the same folder, it has the same keys. `options` are lines of sshd_config."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    binary = shutil.which("sshd", path="/usr/sbin") or program("sshd")
    port = port or free_ports()[0]
    (folder / "known_hosts").write_text(f"[{HOST}]:{port} {new_key(folder / 'host_key')}\n")
    new_key(folder / "user_key")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    lines = [
        *options,
        f"ListenAddress {HOST}:{port}",
        f"HostKey {folder / 'host_key'}",
        f"AuthorizedKeysFile {folder / 'user_key.pub'}",
        f"SetEnv HOME={folder}",  # keeps the user's own login scripts out
        "PidFile none",
        "StrictModes no",
        "UsePAM no",
        "PermitUserRC no",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
        "KexAlgorithms curve25519-sha256",
        *(["Subsystem sftp internal-sftp"] if sftp else []),
    ]
    (folder / "sshd_config").write_text("\n".join(lines) + "\n")
    with running([binary, "-D", "-e", "-f", folder / "sshd_config"], folder, lambda: _greets(port)) as process:
        server = Sshd(folder, port, process)
        try:
            yield server
        finally:
            server.drop_connections()  # each session is a process group of its own


def _greets(port):
    try:
        with socket.create_connection((HOST, port), timeout=5) as connection:
            return connection.recv(4) == b"SSH-"
    except OSError:
        return False
