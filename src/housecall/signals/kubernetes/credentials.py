"""Keeps credentials out of the cluster's records, and remembers them so that logs can be scrubbed too."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from housecall.core.redaction import distinctive, is_secret_name, redact
from housecall.signals.kubernetes.tree import Tree

MESSAGE_LIMIT = 2_000  # the API cuts an event's message at half of this
SETTING_LIMIT = 100_000  # a configuration file that people write by hand; bigger ones are dashboards and data

_PLACE_KEY = re.compile(r"(?i)(?:^|[_.-])(?:hosts?|hostname|addrs?|address|server|endpoint)$|PGHOST")
_PORT_KEY = re.compile(r"(?i)(?:^|[_.-])port$|PGPORT")
_PLAIN_KEY = re.compile(r"(?i)(?:^|[_.-])(?:user|username|name|database|db|schema|namespace|region|bucket|env|crt)$")
_PLACE = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}(?::\d{1,5})?")
_URL = re.compile(r"(?:jdbc:)?([a-z][a-z0-9+]{0,20})://(?:(\S*)@)?([a-z0-9][a-z0-9.-]{0,252}(?::\d{1,5})?)(?:[/?;]|$)")


@dataclass(frozen=True)
class Scrubber:
    known: tuple[str, ...]

    @classmethod
    def of(cls, secrets: Iterable[str]) -> "Scrubber":
        return cls(distinctive(secrets))

    def message(self, text: str) -> str:
        return redact(text, self.known)[:MESSAGE_LIMIT]

    def setting(self, key: str, value: str) -> str | None:
        """A variable's or a ConfigMap's value, as far as it may be kept."""
        if is_secret_name(key) or value.startswith("-----BEGIN") or len(value) > SETTING_LIMIT:
            return None
        return redact(value, self.known)


def place_in(key: str, value: str) -> str | None:
    """The host and port in a Secret's value, which are evidence, and nothing else of it."""
    value = value.strip()
    if is_secret_name(key):
        return None
    if url := _URL.match(value):
        # An @ further on means that what looked like the host is part of a password.
        return None if "@" in value[url.end() :] else f"{url[1]}://{url[3]}"
    if _PORT_KEY.search(key):
        return value if re.fullmatch(r"[0-9]{1,5}", value) else None
    return value if _PLACE_KEY.search(key) and _PLACE.fullmatch(value) else None


def secret_values(secret: Tree) -> dict[str, str]:
    return {key: _decoded(value) for key, value in secret["data"].mapping.items()} | secret["stringData"].mapping


def credentials_in(document: Tree) -> Iterator[str]:
    kind = document["kind"].text
    if kind == "Event":
        return  # there are thousands, and they hold no settings
    if kind == "Secret":
        encoded = document["data"].mapping
        for key, value in secret_values(document).items():
            if is_secret_name(key) or not (place_in(key, value) or _PLAIN_KEY.search(key)):
                yield from (value, encoded.get(key, ""))
            yield from _passwords_within(value)
        return
    settings = list(document["data"].mapping.items())
    for spec in ("spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"):
        for container in (*document[f"{spec}.containers"].items, *document[f"{spec}.initContainers"].items):
            settings += [(one["name"].text, one["value"].text) for one in container["env"].items]
    yield from credentials_among(settings)


def credentials_among(settings: Iterable[tuple[str, str]]) -> Iterator[str]:
    """`settings` are the names and values of variables, or the entries of ConfigMaps."""
    for key, value in settings:
        # `TLS_SECRET: web-tls` names a Secret, and masking that name would hide evidence.
        names_object = key.lower().endswith("secret") and re.fullmatch(r"[a-z]+(?:-[a-z]+)+", value)
        if is_secret_name(key) and not value.startswith(("$", "/")) and not names_object:
            yield value
        yield from _passwords_within(value)


def _passwords_within(value: str) -> Iterator[str]:
    if (url := _URL.match(value)) and url[2] and not (password := url[2].partition(":")[2]).startswith("$"):
        yield password
    if value.lstrip().startswith("{") and '"auths"' in value:
        try:
            registries = Tree(json.loads(value))["auths"].value
        except (ValueError, RecursionError):
            return
        for login in map(Tree, registries.values() if isinstance(registries, dict) else ()):
            yield from (login["password"].text, login["auth"].text)


def _decoded(value: str) -> str:
    try:
        return base64.b64decode("".join(value.split()), validate=True).decode()
    except ValueError:
        return value
