"""The folder that holds Housecall's state."""

import os
from pathlib import Path

from platformdirs import user_data_path

from housecall.core.errors import UnusableStoreError

PRIVATE_FOLDER = 0o700  # the home holds telemetry, which other users of the machine have no business reading


def home() -> Path:
    """`$HOUSECALL_HOME`, else the platform's user data folder. Nothing is created until there is something to keep."""
    chosen = os.environ.get("HOUSECALL_HOME")
    if not chosen:
        return user_data_path("housecall", appauthor=False)
    # Service files and `.env` files pass a `~` on unexpanded. Path.expanduser raises on one that names no user.
    return Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111


def create_home(folder: Path) -> None:
    """Make the home if it is missing. One that exists keeps the permissions that its owner gave it."""
    try:
        folder.mkdir(mode=PRIVATE_FOLDER, parents=True, exist_ok=True)
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UnusableStoreError(
            f"Cannot use {folder} as the home: {reason}. Set HOUSECALL_HOME to a folder that you can write to."
        ) from error
