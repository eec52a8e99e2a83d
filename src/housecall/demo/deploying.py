"""Two ways to deploy to the shop: an HTTP API that can be down, and the supervisor that `shopctl` talks to."""

import hmac
import json
import secrets
import socket
import sys
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

from housecall.demo import shopctl
from housecall.demo.errors import DemoError
from housecall.demo.layout import HOST, SERVICES
from housecall.demo.loopback import Asked, Listener, Said
from housecall.demo.shop import Shop


class Deployer:
    """Open inside a `with` block."""

    def __init__(self, shop: Shop) -> None:
        self.shop, self.token = shop, secrets.token_urlsafe(32)
        self._control = shop.folder / "control.json"
        self._placeholder: socket.socket | None = None

    def __enter__(self) -> Self:
        self._supervisor, self._api = Listener(self._answer), Listener(self._answer)
        self._control.touch(0o600)
        self._control.write_text(json.dumps({"port": self._supervisor.port, "token": self.token}))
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
            "http": {"url": self._api.url, "bearer_token": self.token},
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
            self._placeholder.bind((HOST, self._api.port))

    def bring_api_up(self) -> None:
        if self._placeholder:
            self._placeholder.close()
            self._placeholder, self._api = None, Listener(self._answer, self._api.port)

    def _answer(self, asked: Asked) -> Said:
        status, said = self._obey(asked, asked.path.removeprefix("/services/"))
        return Said(status, json.dumps(said))

    def _obey(self, asked: Asked, service: str) -> tuple[HTTPStatus, dict[str, str]]:
        if not hmac.compare_digest(asked.authorization.encode(errors="replace"), f"Bearer {self.token}".encode()):
            return HTTPStatus.UNAUTHORIZED, {"error": "The token is wrong."}
        if not (service in SERVICES and self.shop.instances(service)):
            return HTTPStatus.NOT_FOUND, {"error": "The shop has no such service."}
        try:
            if asked.method == "POST":
                self.shop.redeploy(service, str(json.loads(asked.body)["version"]))
        except (ValueError, KeyError, TypeError):
            return HTTPStatus.BAD_REQUEST, {"error": "Give a version."}
        except DemoError as error:
            return HTTPStatus.CONFLICT, {"error": str(error)}
        return HTTPStatus.OK, {"version": self.shop.instances(service)[-1].version}
