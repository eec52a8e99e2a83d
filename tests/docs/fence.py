"""Keeps an example from reaching anything but the servers that the test has started."""

import re
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.servers.process import HOST

ADDRESS = r"""\b[a-z]+://[^\s/'"]+"""


class Fence:
    def __init__(self, urls):
        self.ports = set()
        self.refused = []
        for url in urls:
            self.admit(url)

    def admit(self, url):
        self.ports.add(urlsplit(url).port)

    def _check(self, host, port):
        if host not in (HOST, HOST.encode()) or port not in self.ports:
            self.refused.append(f"{host}:{port}")  # Housecall may take the error for a source that is down, and go on
            raise ConnectionRefusedError(f"The examples may not reach {host}:{port}")

    def vet(self, line):
        """For a line that starts other programs, whose sockets cannot be watched from here."""
        for url in map(urlsplit, re.findall(ADDRESS, line)):
            self._check(url.hostname, url.port)

    @contextmanager
    def up(self):
        """No name is looked up, and no connection is opened, in any thread of this process."""

        def connecting(connect):
            def fenced(own, address):
                self._check(*(address[:2] if isinstance(address, tuple) else (address, None)))
                return connect(own, address)

            return fenced

        def look_up(host, port, *others, real=socket.getaddrinfo, **named):
            if port:  # 0 is a server of the test's own, asking for a free port
                self._check(host, int(port))
            return real(HOST, port, *others, **named)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(socket.socket, "connect", connecting(socket.socket.connect))
            patch.setattr(socket.socket, "connect_ex", connecting(socket.socket.connect_ex))
            patch.setattr(socket, "getaddrinfo", look_up)
            yield
