"""Two ways to deploy to the shop: an HTTP API that can be down, and the supervisor that `shopctl` talks to."""

import hmac
import json
import secrets
import socket
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from housecall.demo import shopctl
from housecall.demo.errors import DemoError
from housecall.demo.layout import HOST, SERVICES
from housecall.demo.shop import Shop

LARGEST_BODY = 1000
POLL_SECONDS = 0.05  # how soon a server hears that it is to stop


class Deployer:
    """Open inside a `with` block."""

    def __init__(self, shop: Shop) -> None:
        self.shop, self.token = shop, secrets.token_urlsafe(32)
        self._control = shop.folder / "control.json"
        self._placeholder: socket.socket | None = None

    def __enter__(self) -> Self:
        self._supervisor, self._api = _Server(self, 0), _Server(self, 0)
        self._control.touch(0o600)
        self._control.write_text(json.dumps({"port": self._supervisor.server_address[1], "token": self.token}))
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.close()
        (self._placeholder or self._api).close()

    @property
    def device(self) -> dict[str, Any]:
        """Its entry under `devices:`."""
        return {
            "description": "The demo shop",
            "serves": list(SERVICES),
            "http": {"url": f"http://{HOST}:{self._api.server_address[1]}", "bearer_token": self.token},
            "shell": {
                "local": True,
                "env": {"PATH": str(Path(sys.executable).parent), shopctl.VARIABLE: str(self._control)},
            },
        }

    def take_api_down(self) -> None:
        """Its port stays ours, and refuses connections."""
        if not self._placeholder:
            self._api.close()
            self._placeholder = socket.socket()
            self._placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._placeholder.bind((HOST, self._api.server_address[1]))

    def bring_api_up(self) -> None:
        if self._placeholder:
            self._placeholder.close()
            self._placeholder, self._api = None, _Server(self, self._api.server_address[1])


class _Server(ThreadingHTTPServer):
    def __init__(self, deployer: Deployer, port: int) -> None:
        super().__init__((HOST, port), _Handler)
        self.deployer = deployer
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        status, said = self._answer()
        body = json.dumps(said).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass

    def _answer(self) -> tuple[HTTPStatus, dict[str, str]]:
        deployer, service = self.server.deployer, self.path.removeprefix("/services/")
        given = self.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {deployer.token}".encode()):
            return HTTPStatus.UNAUTHORIZED, {"error": "The token is wrong."}
        if not (service in SERVICES and deployer.shop.instances(service)):
            return HTTPStatus.NOT_FOUND, {"error": "The shop has no such service."}
        try:
            if self.command == "POST":
                length = min(max(int(self.headers.get("Content-Length", 0)), 0), LARGEST_BODY)
                deployer.shop.redeploy(service, str(json.loads(self.rfile.read(length))["version"]))
        except (ValueError, KeyError, TypeError):
            return HTTPStatus.BAD_REQUEST, {"error": "Give a version."}
        except DemoError as error:
            return HTTPStatus.CONFLICT, {"error": str(error)}
        return HTTPStatus.OK, {"version": deployer.shop.instances(service)[-1].version}
