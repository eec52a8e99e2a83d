"""The database that the services share. Its lock is a real one, on a file; as so often, nobody monitors it."""

import fcntl
import threading
import time
from pathlib import Path

from housecall.demo.service.settings import Settings

BATCH, PAUSE = 0.25, 0.45  # seconds that a job holds the lock, and lets go of it


class Database:
    def __init__(self, settings: Settings) -> None:
        self._path = Path(settings.folder, "database.lock")
        if settings.reindexes:
            threading.Thread(target=self._reindex, daemon=True).start()

    def write(self) -> None:
        """Raises TimeoutError, which does not say who holds the lock."""
        with self._path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise TimeoutError("database is locked") from None

    def _reindex(self) -> None:
        while True:
            with self._path.open("a") as file:  # closing it lets go, and so does the end of the process
                fcntl.flock(file, fcntl.LOCK_EX)
                time.sleep(BATCH)
            time.sleep(PAUSE)
