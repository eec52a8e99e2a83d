"""Tell the redactor the credentials of a configuration, so that it masks them even where they are pasted bare."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from housecall.core.errors import HousecallError
from housecall.core.redaction import MASK, is_secret_name, know, redact

FRESH_SECONDS = 30  # a token in a file may be rotated while the configuration stays as it is
SECTIONS = {"sources", "models", "devices", "notify", "server", "database", "incidents"}
_VARIABLES = {"HOUSECALL_TOKEN": ("server", "token"), "HOUSECALL_DATABASE_URL": ("database", "url")}  # as which key
_OPEN_ENDED = ("headers", "fields")  # whose keys the user names, so that a credential may stand under any
_IDENTITY = re.compile(r"user|mail|login|org|tenant", re.IGNORECASE)
_IN_AN_ADDRESS = re.compile(r"\w[\w+]*://[^:/]*:(.+)@")
_LIKE_A_NAME = re.compile(r"(?=.{0,23}$)[a-z]+(?:[-_.][a-z]+)*")  # `prom-operator` is in the name of many a pod

_read: dict[Path, tuple[object, ...]] = {}


def learn_credentials(path: Path) -> None:
    """Never raises: what is wrong with the file is said by the command that needs it."""
    for name, keys in _VARIABLES.items():
        if os.environ.get(name):
            _learn({"env": name}, keys, path.parent)
    try:
        found = path.stat()
    except (OSError, ValueError):
        return
    stamp = (found.st_mtime_ns, found.st_size, time.monotonic() // FRESH_SECONDS)
    if _read.get(path) == stamp or not path.is_file():  # a pipe can be read only once
        return
    from housecall.core.config import load_config

    with suppress(HousecallError):
        written = load_config(path).model_dump(include=SECTIONS)
        _learn(written, (), path.parent)
        _learn_kubeconfigs(written, path.parent)
    _read[path] = stamp


def _learn(written: object, keys: tuple[str, ...], folder: Path) -> None:
    know([each for each in _credentials(written, keys, folder) if not _LIKE_A_NAME.fullmatch(each)])


def _learn_kubeconfigs(written: dict[str, Any], folder: Path) -> None:
    sources, devices = (_mappings(written[section].values()) for section in ("sources", "devices"))
    ways = [each for each in sources if each.get("type") == "kubernetes"]
    ways += _mappings(each[kind] or {} for each in devices for kind in ("kubernetes", "kubectl") if kind in each)
    named = {str(each.get("kubeconfig") or "") for each in ways if not each.get("url")}
    if not named:
        return
    from housecall.core.kubeconfigs import credentials_in, usual_files

    files = {folder / os.path.expanduser(name) for name in named if name}  # noqa: PTH111 - it never raises
    found = [each for file in files.union(usual_files() if "" in named else ()) for each in credentials_in(file)]
    # Each known one is looked for in every text, and a large file has hundreds that the patterns know anyway.
    know([each for each in found if not _LIKE_A_NAME.fullmatch(each) and redact(each).strip() != MASK])


def _mappings(written: Iterable[object]) -> list[dict[str, Any]]:
    return [each for each in written if isinstance(each, dict)]


def _credentials(written: object, keys: tuple[str, ...], folder: Path) -> Iterator[str]:
    if isinstance(written, list):
        for each in written:
            yield from _credentials(each, keys, folder)
    elif isinstance(written, dict) and not _names_a_value(written):
        for key, each in written.items():
            yield from _credentials(each, (*keys, str(key)), folder)
    elif keys[-1:] == ("url",):
        address = _revealed(written, folder)
        if password := _IN_AN_ADDRESS.match(address):
            yield from (password[1], unquote(password[1]))
        if keys[0] == "notify" and address.count("/") > 2 and len(address.split("/", 3)[3]) > 20:
            yield address  # a webhook's is all that it takes to post there
    elif len(keys) > 1 and _holds_one(keys, named=isinstance(written, dict)):
        value = _revealed(written, folder)
        yield value.rpartition(" ")[2] if keys[-2] == "headers" else value  # without its scheme, such as Bearer


def _names_a_value(written: dict[object, object]) -> bool:
    return len(written) == 1 and any(isinstance(written.get(form), str) for form in ("env", "file", "value"))


def _holds_one(keys: tuple[str, ...], *, named: bool) -> bool:
    if is_secret_name(keys[-1]) or keys[-1] == "routing_key":
        return True
    return named and keys[-2] in _OPEN_ENDED and not _IDENTITY.search(keys[-1])


def _revealed(written: object, folder: Path) -> str:
    from housecall.core.config import Secret

    with suppress(HousecallError, ValueError):
        secret = Secret.model_validate(written, context={"folder": folder})
        if secret.file is None or os.path.isfile(secret.file):  # noqa: PTH113 - it never raises
            return secret.reveal()
    return ""
