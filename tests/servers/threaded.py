"""One of Housecall's own applications, served from this process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import FastAPI

from housecall.server.listening import http_server, listen, url_of


@contextmanager
def in_thread(app: FastAPI) -> Iterator[str]:
    """Serve an application alone, on a free port of this machine, and give its address."""
    server = http_server(app)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        url = url_of(listener)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                thread.join(0.01)
            yield url
        finally:
            server.should_exit = True
            thread.join()
