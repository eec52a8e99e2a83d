"""A real PostgreSQL. One serves a whole test process, and each test gets a database of its own."""

import atexit
import itertools
import os
import pwd
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path
from unittest import mock

import psycopg

from housecall.store import open_store
from tests.servers.process import HOST, free_ports, program, running

USER = "housecall"
PASSWORD = "p@ss/w:rd#1?"  # as people paste it, unescaped


class Postgres:
    def __init__(self, port):
        self.port = port
        self._numbers = itertools.count()

    def url(self, name):
        return f"postgresql://{USER}:{PASSWORD}@{HOST}:{self.port}/{name}"

    def run(self, statement, *values, database="postgres"):
        place = {"host": HOST, "port": self.port, "user": USER, "password": PASSWORD, "dbname": database}
        with psycopg.connect(**place, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def is_up(self):
        try:
            return self.run("SELECT 1")
        except psycopg.OperationalError:
            return False

    @contextmanager
    def database(self, *, empty=False):
        """Its address. Unless it is to be empty, it has Housecall's tables."""
        name = f"test{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} TEMPLATE {'template0' if empty else self._template} STRATEGY FILE_COPY")
        try:
            yield self.url(name)
        finally:
            self.run(f"DROP DATABASE {name} WITH (FORCE)")

    @contextmanager
    def outage(self, url):
        """Cut every connection to one database, and refuse new ones until the block ends."""
        name = url.rpartition("/")[2]
        self.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        self.run("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", name)
        try:
            yield
        finally:
            self.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    @cached_property
    def _template(self):
        self.run("CREATE DATABASE prepared")
        with mock.patch.dict(os.environ, HOUSECALL_DATABASE_URL=self.url("prepared")), open_store(Path()):
            return "prepared"


@contextmanager
def postgres():
    """It refuses root, so root runs it as `nobody`."""
    initdb, server = program("initdb"), program("postgres")
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder, (port,), user = Path(name), free_ports(), {}
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        options = ["--no-sync", "--auth=password", "--pwfile=password", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [initdb, "-D", "data", "-U", USER, *options], cwd=folder, check=True, capture_output=True, **user
        )
        settings = {
            "listen_addresses": HOST,
            "port": port,
            "unix_socket_directories": "",
            "fsync": "off",
            "full_page_writes": "off",
            "shared_buffers": "16MB",
            "dynamic_shared_memory_type": "mmap",  # so that killing it leaves nothing outside its folder
        }
        command = [server, "-D", "data", *(f"--{key}={value}" for key, value in settings.items())]
        started = Postgres(port)
        with running(command, folder, started.is_up, **user) as process:
            yield started
            process.send_signal(signal.SIGQUIT)  # its children have sessions of their own, so only it can end them
            process.wait()


@cache
def shared():
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(postgres())
