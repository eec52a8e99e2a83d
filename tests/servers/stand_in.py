"""A scripted HTTP server on loopback, for services that cannot be run and failures that real ones will not stage."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.servers.process import HOST


@dataclass
class Asked:
    method: str
    path: str
    params: dict  # from the address and from a form; each name has a list of values
    headers: object
    body: bytes

    def param(self, name, default=None):
        return self.params.get(name, [default])[0]


@dataclass
class Said:
    body: object = b""  # anything but bytes and text is sent as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class StandIn:
    url: str
    asked: list
    ended: threading.Event  # a handler that waits on this hangs until the test is over


@contextmanager
def stand_in(handle, tls=None):
    """`handle` takes an Asked, and returns a Said or something to send as JSON."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            address = urlsplit(self.path)
            form = body.decode() if "x-www-form" in self.headers.get("Content-Type", "") else ""
            asked.append(
                one := Asked(self.command, address.path, parse_qs(f"{address.query}&{form}"), self.headers, body)
            )
            said = handle(one)
            said = said if isinstance(said, Said) else Said(said)
            content = said.body.encode() if isinstance(said.body, str) else said.body
            kind = "text/plain" if isinstance(content, bytes) else "application/json"
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            with suppress(OSError):  # the client may have given up
                self.send_response(said.status)
                for name, value in ({"Content-Type": kind, "Content-Length": len(content)} | said.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_DELETE = do_PUT = do_PATCH = answer

        def handle(self):
            with suppress(ConnectionError):  # the client may have given up
                super().handle()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        handle_ = StandIn(f"http{'s' if tls else ''}://{HOST}:{server.server_port}", asked, threading.Event())
        try:
            yield handle_
        finally:
            handle_.ended.set()
            server.shutdown()
