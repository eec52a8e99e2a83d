"""HTTP to the shop's own ports. `http.client` knows nothing of proxy variables, so nothing leaves loopback."""

import threading
from collections.abc import Iterable, Mapping
from http.client import HTTPConnection, HTTPException

from housecall.demo.layout import HOST


class Connections:
    """Keep-alive connections, shared by threads. Reusing them spares CPU and the host's ephemeral ports."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._idle: dict[int, list[HTTPConnection]] = {}
        self._lock = threading.Lock()

    def request(
        self, port: int, operation: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> tuple[int, bytes]:
        """Send `operation` ("GET /path") and return the status and body. Every failure is an OSError."""
        method, path = operation.split()
        with self._lock:
            idle = self._idle.setdefault(port, [])
            connection = idle.pop() if idle else HTTPConnection(HOST, port, timeout=self._timeout)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            content = response.read()
        except OSError:
            connection.close()
            raise
        except HTTPException as error:
            connection.close()
            raise ConnectionError("broken response") from error
        with self._lock:
            self._idle.setdefault(port, []).append(connection)
        return response.status, content

    def close(self, keep: Iterable[int] = ()) -> None:
        """Close the idle connections to every port but those to keep."""
        with self._lock:
            for port in self._idle.keys() - set(keep):
                for connection in self._idle.pop(port):
                    connection.close()
