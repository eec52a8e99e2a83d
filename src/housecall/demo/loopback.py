"""The demo's own small HTTP servers, each on a thread."""

import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from housecall.demo.layout import HOST

LARGEST_BODY = 2**20  # bytes
POLL_SECONDS = 0.05  # how soon a server hears that it is to stop


@dataclass(frozen=True)
class Asked:
    method: str
    path: str
    authorization: str
    body: bytes


@dataclass(frozen=True)
class Said:
    status: int
    text: str
    kind: str = "application/json"


class Listener(socketserver.ThreadingTCPServer):
    """It serves from the start, until it is closed."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, answer: Callable[[Asked], Said], port: int = 0) -> None:
        super().__init__((HOST, port), _Handler)
        self.answer, self.port = answer, self.server_address[1]
        self.url = f"http://{HOST}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Listener

    def handle(self) -> None:
        with suppress(ConnectionError):  # a caller that timed out has hung up
            super().handle()

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length), LARGEST_BODY)) if length.isdecimal() else b""
        said = self.server.answer(Asked(self.command, self.path, self.headers.get("Authorization", ""), body))
        self.send_response(said.status)
        self.send_header("Content-Type", said.kind)
        self.send_header("Content-Length", str(len(content := said.text.encode())))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass
