"""The socket, and the HTTP server on it."""

import asyncio
import errno
import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from housecall.core.errors import HousecallError

BACKLOG = 2048
DRAIN_SECONDS = 8  # for requests in hand at shutdown
IDLE_SECONDS = 120  # longer than proxies and Go's clients keep a connection, so that they are the ones to close it
LARGEST_HEAD = 2**16
HEAD_SECONDS = 30.0


def listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # an unset variable, which must not come to mean every address
        raise HousecallError("--host is empty. Give an address, such as 127.0.0.1, or 0.0.0.0 for all.")
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address[:2], family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        reasons: dict[int | None, str] = {
            errno.EADDRINUSE: "the port is in use. Stop what is using it, or choose another with --port",
            errno.EACCES: "this user may not use that port. Choose one above 1023 with --port",
        }
        reason = reasons.get(getattr(error, "errno", None), "it is not an address of this machine. Check --host")
        raise HousecallError(f"Cannot listen on {host}, port {port}: {reason}.") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for the acknowledgement of its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,  # its lines hold the query
        server_header=False,
        forwarded_allow_ips=list(app.state.context.server.proxies),
        backlog=BACKLOG,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    return _Server(config)


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl-C would drop the requests in hand, with a traceback for each. They have only seconds anyway."""
        super().handle_exit(sig, frame)
        self.force_exit = False


class _Protocol(HttpToolsProtocol):
    """Bounds a request's head in size and in time. The parser would otherwise gather one for ever."""

    _head_bytes: int | None = 0  # None while a body is being read
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timing()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            self._time_head()
        super().data_received(data)
        if (self._head_bytes or 0) > LARGEST_HEAD:
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._stop_timing()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def _time_head(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(HEAD_SECONDS, self.transport.close)

    def _stop_timing(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None
