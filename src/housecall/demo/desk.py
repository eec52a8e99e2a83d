"""The demo's seat at the running service: the same HTTP API that any script has."""

import json
from http import HTTPStatus
from typing import Any, TypeVar

from pydantic import BaseModel

from housecall.core.incidents import Episode, Page
from housecall.demo.errors import CalledOffError, DemoError
from housecall.demo.wire import Connections

PATIENCE = 120.0  # seconds

Answer = TypeVar("Answer", bound=BaseModel)


class Desk:
    def __init__(self, port: int, token: str) -> None:
        self._port = port
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def get(self, kind: type[Answer], path: str) -> Answer:
        return kind.model_validate(self.ask("GET", path))

    def post(self, kind: type[Answer], path: str, **body: object) -> Answer:
        return kind.model_validate(self.ask("POST", path, body))

    def firing(self) -> int:
        return self.get(Page[Episode], "/alerts?status=open&limit=1").total

    def ask(self, method: str, path: str, body: object = None) -> Any:
        """Raises DemoError, with the service's own words."""
        try:
            status, said = self.send(method, path, body)
        except ConnectionError:  # the server is in this process, so the demo is ending
            raise CalledOffError from None
        except OSError as error:
            raise DemoError(f"The service did not answer: {error}") from error
        if status != HTTPStatus.OK:
            why = json.loads(said).get("error") if said.startswith(b"{") else None
            raise DemoError(why or f"The service answered {status}.")
        return json.loads(said)

    def send(self, method: str, path: str, body: object = None) -> tuple[int, bytes]:
        """On a new connection, since the server closes those that are idle. Raises OSError."""
        connections, content = Connections(PATIENCE), None if body is None else json.dumps(body).encode()
        try:
            return connections.request(self._port, f"{method} /api/v1{path}", self._headers, content)
        finally:
            connections.close()
