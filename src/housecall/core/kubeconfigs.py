"""Where kubeconfigs are, and the credentials that are written in one."""

import os
from collections.abc import Iterator
from pathlib import Path

from housecall.core import yaml_text
from housecall.core.redaction import is_secret_name
from housecall.core.text_files import NotTextError, read_text

MOST_BYTES = 16 * 2**20  # a thousand clusters, each with its certificates


def usual_files() -> list[Path]:
    """Those of KUBECONFIG, or else ~/.kube/config, as far as they exist."""
    listed = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111 - there may be no home
    return [Path(name).absolute() for name in listed.split(os.pathsep) if name and os.path.exists(name)]  # noqa: PTH110


def credentials_in(path: Path) -> list[str]:
    """Of every user, since the context may change. No plugin is run. A file that cannot be read has none."""
    try:
        document = yaml_text.load(_text(path))
    except yaml_text.YamlError:
        return []
    return list(_within(document.get("users"), path.parent)) if isinstance(document, dict) else []


def _within(written: object, folder: Path) -> Iterator[str]:
    if isinstance(written, list):
        for each in written:
            yield from _within(each, folder)
    elif isinstance(written, dict):
        variable = {str(written["name"]): written["value"]} if written.keys() == {"name", "value"} else None
        for key, each in (variable or written).items():
            if not isinstance(each, str):
                yield from _within(each, folder)
            elif key == "tokenFile":
                yield _text(folder / each)
            elif key != "client-key" and (key == "client-key-data" or is_secret_name(key)):  # the first is a path
                yield each


def _text(path: Path) -> str:
    try:
        return read_text(path, MOST_BYTES) if path.is_file() else ""  # a pipe can be read only once
    except (OSError, ValueError, NotTextError):
        return ""
