"""The server's log: a JSON object a line, or plain lines on a terminal. All of it is redacted."""

import json
import logging
import os
import queue
import re
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from housecall.core.redaction import MASK, redact
from housecall.reports.text import plain
from housecall.store.access import TOKEN_PREFIX

STANDARD_ERROR = 2
MOST_WAITING = 10_000  # lines; beyond this they are dropped, since a stalled reader must not stall alerts
LAST_WORDS_SECONDS = 2.0
_OWN_TOKEN = re.compile(TOKEN_PREFIX + "[0-9a-f]{16,}")  # also one that was cut short


class Lines(logging.Formatter):
    """Further keys come from `extra={"fields": {...}}`."""

    def __init__(self, known: Collection[str] = (), *, as_json: bool = True) -> None:
        super().__init__()
        self._known, self._as_json = known, as_json

    def format(self, record: logging.LogRecord) -> str:
        time, level = datetime.fromtimestamp(record.created, UTC), record.levelname.lower()
        message = self._clean(record.getMessage())
        given = getattr(record, "fields", {}).items()
        fields = {name: self._clean(value) if isinstance(value, str) else value for name, value in given}
        trace = {"exception": self._clean(self.formatException(record.exc_info))} if record.exc_info else {}
        if self._as_json:
            head = {"time": time.isoformat(timespec="milliseconds"), "level": level, "logger": record.name}
            return json.dumps(head | {"message": message} | fields | trace)
        line = " ".join([f"{time:%H:%M:%S} {level:<7} {message}", *(f"{key}={value}" for key, value in fields.items())])
        return "\n".join(map(plain, [line, *trace.get("exception", "").splitlines()]))

    def _clean(self, text: str) -> str:
        return redact(_OWN_TOKEN.sub(MASK, text), self._known)


class _Unhurried(logging.Handler):
    """Writes from a thread of its own."""

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._waiting: queue.Queue[str | None] = queue.Queue(MOST_WAITING)
        self._writer = threading.Thread(target=self._write, name="log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        # A library's record may not fit its own format, and logging's report of that would skip redaction.
        with suppress(queue.Full, TypeError, ValueError):
            self._waiting.put_nowait(self.format(record))

    def finish(self) -> None:
        with suppress(queue.Full):
            self._waiting.put(None, timeout=LAST_WORDS_SECONDS)
        self._writer.join(LAST_WORDS_SECONDS)

    def _write(self) -> None:
        while (line := self._waiting.get()) is not None:
            rest = f"{line}\n".encode(errors="replace")
            with suppress(OSError):
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]


@contextmanager
def logging_to(descriptor: int = STANDARD_ERROR, known: Collection[str] = ()) -> Iterator[None]:
    """Libraries are heard from warnings up: below that, httpx logs addresses, which may hold credentials."""
    handler, root, own = _Unhurried(descriptor), logging.getLogger(), logging.getLogger("housecall")
    handler.setFormatter(Lines(known, as_json=not os.isatty(descriptor)))
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith("housecall"))
    level = own.level
    own.setLevel(logging.INFO)
    root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.removeHandler(handler)
        own.setLevel(level)
        handler.finish()
