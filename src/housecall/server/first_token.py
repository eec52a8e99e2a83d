"""The first administrator's token. It never goes to a log, since logs are shipped and kept."""

import logging
import sys
from datetime import datetime
from pathlib import Path

from housecall.core.errors import StoreError
from housecall.core.files import write_whole
from housecall.core.home import create_home
from housecall.store import Store

FILE_NAME = "first-token"

log = logging.getLogger(__name__)


def make_first_token(store: Store, home: Path, now: datetime) -> None:
    """Of several workers that start at once, one makes it."""
    path = home / FILE_NAME
    if sys.stdout.isatty():
        store.access.create_first_token(now, _show)
    elif store.access.create_first_token(now, lambda secret: _save(secret, path)):
        log.warning("An administrator's token is in %s. Keep it somewhere safe, and delete the file.", path)


def _show(secret: str) -> None:
    print(f"\nSign in with this administrator's token. Save it now: it is not shown again.\n\n  {secret}\n", flush=True)


def _save(secret: str, path: Path) -> None:
    create_home(path.parent)
    try:
        path.unlink(missing_ok=True)
        write_whole(path, f"{secret}\n".encode(), private=True)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}. Set HOUSECALL_TOKEN, or mend the folder.") from None
