"""Runs the service: the application, and the worker behind it."""

import logging
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from ipaddress import ip_address

from fastapi import FastAPI

from housecall.core import garbage
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, SourceError
from housecall.core.redaction import distinctive
from housecall.core.serving import ServerSettings
from housecall.core.slips import slips_in
from housecall.incidents.service.running import Service
from housecall.server.app import create_app
from housecall.server.credentials import UNGUESSABLE_LENGTH
from housecall.server.first_token import make_first_token
from housecall.server.heap import kept_trim
from housecall.server.listening import http_server, listen, url_of
from housecall.server.logs import logging_to

# A webhook gives up the GIL at each query, and by default would wait 5 ms each time to have it back from triage.
SWITCH_SECONDS = 0.0005

log = logging.getLogger("housecall.server")


def serve(
    settings: Settings,
    host: str = "127.0.0.1",
    port: int = 0,
    token: str | None = None,
    *,
    extend: Callable[[FastAPI], object] = lambda app: None,
    ready: Callable[[str], object] = lambda url: None,
) -> None:
    """Until SIGINT or SIGTERM; then requests in hand are answered, and the worker stops. Call it on the main thread.

    `token` is an administrator's that is not stored. `extend` may add routes, and `ready` is given the address.
    """
    _check(settings)
    service = Service(settings)
    with listen(host, port) as listener, logging_to(known=distinctive([token or ""])), kept_trim(), service:
        app = create_app(settings, service.store, service, token=token)
        extend(app)
        for slip in slips_in(settings):
            log.warning("%s", slip)
        if not token:
            make_first_token(service.store, settings.home, datetime.now(UTC))
        sys.setswitchinterval(SWITCH_SECONDS)
        garbage.settle()
        run_until_stopped(app, listener, token, ready=ready)


def run_until_stopped(
    app: FastAPI,
    listener: socket.socket,
    token: str | None,
    *,
    path: str = "",
    ready: Callable[[str], object] = lambda url: None,
) -> None:
    _warn_of_risks(app.state.context.server, listener.getsockname()[0], token)
    server, url = http_server(app), url_of(listener) + path
    with _stopped_by_signals(lambda: setattr(server, "should_exit", True)):
        log.info("Listening", extra={"fields": {"url": url}})
        ready(url)
        server.run([listener])
    log.info("Stopping")


def _check(settings: Settings) -> None:
    """A secret that is missing should stop the start, not the first alert."""
    server = settings.section("server", ServerSettings)
    for name, signing in (("grafana", server.grafana), ("pagerduty", server.pagerduty)):
        try:
            if signing:
                signing.secret.reveal()
        except SourceError as error:
            raise ConfigError(f"{settings.path}: server: {name}: {error}") from None


def _warn_of_risks(server: ServerSettings, address: str, token: str | None) -> None:
    if token and len(token) < UNGUESSABLE_LENGTH:
        log.warning("$HOUSECALL_TOKEN is short enough to guess. Use %d random characters or more.", UNGUESSABLE_LENGTH)
    if not ip_address(address).is_loopback and not (server.url or "").startswith("https:"):
        log.warning("Tokens will cross the network unencrypted. Put a TLS proxy in front, and set server.url.")


@contextmanager
def _stopped_by_signals(stop: Callable[[], None]) -> Iterator[None]:
    """uvicorn raises a signal again once it has stopped, which would end the process before the worker has."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
