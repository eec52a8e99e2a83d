"""Write a first, commented configuration."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from housecall.core.errors import ConfigError
from housecall.core.files import write_whole
from housecall.core.home import PRIVATE_FOLDER
from housecall.net.settings import web_address

# Each type's name in the file, and the settings that it most often needs.
_SERVERS = {
    "prometheus": ("metrics", "service_label: app  # the label that names a service; detected if left out"),
    "loki": ("loki", "service_label: app  # the label that names a service; detected if left out"),
    "opensearch": ("opensearch", "index: logs-*"),
    "elasticsearch": ("elasticsearch", "index: logs-*"),
    "jaeger": ("jaeger", ""),
    "tempo": ("tempo", ""),
}
_TENANTED = ("prometheus", "loki", "tempo")
# What comes along when an address is copied from a browser or from a query.
_PAGE = r"(?:/graph|/query|/alerts|/targets|/vmui|/search|(?:/loki)?/api(?:/v\d)?(?:/query(?:_range)?)?)/?$"

_HEAD = """\
# Housecall's live sources, which it only reads. `housecall doctor` checks each one.
# Wherever a credential goes, write {env: NAME} or {file: PATH}, so that this file holds no secret.
version: 1

# How much time before an incident is read as its baseline.
# lookback: 1h

sources:
"""
_TAIL = """
# Every source with a `url` also takes these. The defaults are shown.
#   timeout: 20s      # for one request
#   deadline: 60s     # for all that one query needs; what has arrived by then is used
#   retries: 2
#   max_in_flight: 4
"""


def starter(
    servers: Mapping[str, str],
    *,
    tenant: str | None,
    cluster: Mapping[str, str] | None,
    files: Mapping[str, Sequence[str]],
    git: str | None,
) -> tuple[str, list[str]]:
    """The file's text, and the variables that must be exported for it. `servers` and `files` are by type."""
    entries, variables = [], []
    for kind, url in servers.items():
        lines, variable = _server(kind, url, tenant)
        entries.append((_SERVERS[kind][0], kind, lines))
        variables += [variable] if variable else []
    if cluster is not None:
        lines = [
            f"{key}: {_text(_absolute(value) if key == 'kubeconfig' else value)}" for key, value in cluster.items()
        ]
        hint = "# context: NAME  # pin it, or Housecall follows wherever kubectl points at the time"
        entries.append(("cluster", "kubernetes", lines if "context" in cluster else [*lines, hint]))
    for kind, paths in files.items():
        entries.append((kind, kind, ["paths:", *(f"  - {_text(_absolute(path))}" for path in paths)]))
    if git:
        hint = "# services: {cart: [services/cart/*]}  # which files belong to which service"
        entries.append(("git", "git", [f"path: {_text(_absolute(git))}", hint]))
    if not entries:
        raise ConfigError("Name at least one source, as in `housecall init --prometheus http://localhost:9090`.")
    blocks = [
        f"  {name}:\n" + "".join(f"    {line}\n" for line in [f"type: {kind}", *lines]) for name, kind, lines in entries
    ]
    return _HEAD + "\n".join(blocks) + (_TAIL if servers else ""), variables


def write_config(path: Path, text: str, *, replace: bool) -> Path | None:
    """Returns where the file that was there has been kept, if there was one."""
    kept = None
    try:
        path.parent.mkdir(mode=PRIVATE_FOLDER, parents=True, exist_ok=True)
        if path.is_dir():
            raise ConfigError(f"{path} is a folder. Name a file.")
        if path.exists():
            if not replace:
                raise ConfigError(f"{path} is already there. Edit it, or add --force to write a new one.")
            names = (path.with_name(f"{path.name}.{number}.bak") for number in range(1, 2**31))
            kept = path.rename(next(name for name in names if not name.exists()))
        try:
            write_whole(path, text.encode(), private=True)
        except BaseException:
            if kept:
                kept.replace(path)
            raise
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
    return kept


def _server(kind: str, url: str, tenant: str | None) -> tuple[list[str], str | None]:
    scheme, _, rest = url.strip().partition("://") if "://" in url else ("http", "", url.strip())
    # Only the part before the path can hold a login; an @ further on may be a query's.
    login, _, host = rest.partition("/")[0].rpartition("@")
    host, slash, path = re.split("[?#]", host + "".join(rest.partition("/")[1:]))[0].partition("/")
    address = f"{scheme}://{host}{re.sub(_PAGE, '', slash + path)}"
    try:
        lines = [f"url: {_text(web_address(address))}"]
    except ValueError as error:
        raise ConfigError(f"--{kind}: {error}.") from None
    prefix, variable = kind.upper(), None
    if kind in _TENANTED:
        lines.append(f"headers: {{X-Scope-OrgID: {_text(tenant)}}}" if tenant else "# headers: {X-Scope-OrgID: TENANT}")
    if login:
        variable, user = f"{prefix}_PASSWORD", login.partition(":")[0]
        # With no password, what stands before the @ is most likely a token.
        name = _text(unquote(user)) if ":" in login else "NAME"
        lines.append(f"basic_auth: {{username: {name}, password: {{env: {variable}}}}}")
    else:
        lines.append(f"# bearer_token: {{env: {prefix}_TOKEN}}")
        lines.append(f"# basic_auth: {{username: NAME, password: {{env: {prefix}_PASSWORD}}}}")
    hints = ["ca_file: ca.pem  # for a private CA" if scheme == "https" else "", _SERVERS[kind][1]]
    return lines + [f"# {hint}" for hint in hints if hint], variable


def _absolute(path: str) -> str:
    """The file's own relative paths start at its folder, not where the command was typed."""
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111


def _text(value: str) -> str:
    """A YAML string that means just this text."""
    return '"' + "".join(_escaped(character) for character in value) + '"'


def _escaped(character: str) -> str:
    return json.dumps(character, ensure_ascii=False)[1:-1] if character.isprintable() else f"\\U{ord(character):08x}"
