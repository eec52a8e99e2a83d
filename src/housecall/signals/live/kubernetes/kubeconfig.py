"""Find the context that kubectl would use."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from housecall.core.errors import SourceError
from housecall.core.kubeconfigs import MOST_BYTES
from housecall.core.text_files import NotTextError, decode
from housecall.core.yaml_size import TooLargeError, check_size
from housecall.core.yaml_text import explained
from housecall.signals.kubernetes.tree import Tree

MOST_NAMED = 8

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Entry:
    """A cluster, a user or a context. Its relative paths start at the file that holds it."""

    fields: Tree = field(default_factory=Tree, repr=False)
    folder: Path = Path()

    def path(self, key: str) -> Path | None:
        return self.folder / name if (name := self.fields[key].text) else None

    def pem(self, key: str) -> bytes:
        """What `KEY-data` holds, else the file that `KEY` names."""
        if inline := self.fields[f"{key}-data"].text:
            try:
                return base64.b64decode("".join(inline.split()), validate=True)
            except ValueError:
                raise SourceError(f"The kubeconfig's {key}-data is not base64. Fetch the kubeconfig anew.") from None
        return read_file(path, f"the kubeconfig's {key}") if (path := self.path(key)) else b""


@dataclass(frozen=True)
class Context:
    name: str
    namespace: str
    cluster: Entry
    user: Entry


def find_context(files: Sequence[Path], wanted: str) -> Context:
    """Of several files, the first to define a name, or the current context, wins."""
    documents = [(_load(path), path.parent) for path in files]
    contexts, clusters, users = (_entries(documents, kind) for kind in ("context", "cluster", "user"))
    where = ", ".join(map(str, files))
    name = wanted or next(filter(None, (document["current-context"].text for document, _ in documents)), "")
    if name not in contexts:
        lack = f"no context {name}" if name else "no current context"
        known = ", ".join(list(contexts)[:MOST_NAMED]) + (" and more" if len(contexts) > MOST_NAMED else "")
        mend = f"Set `context` to one of: {known}." if contexts else "Is it a kubeconfig?"
        raise SourceError(f"{where} has {lack}. {mend}")
    context = contexts[name].fields
    cluster, user = context["cluster"].text, context["user"].text
    if cluster not in clusters or (user and user not in users):
        lacking = f"user {user}" if cluster in clusters else f"cluster {cluster}"
        raise SourceError(f"The context {name} uses the {lacking}, which {where} does not define.")
    return Context(name, context["namespace"].text, clusters[cluster], users.get(user, Entry()))


def read_file(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a usable path"
        # A key that was pasted where its file's name belongs must not be shown.
        shown = "" if len(str(path)) > 255 or "\n" in str(path) else f" {path}"
        raise SourceError(f"Cannot read {what}{shown}: {reason}.") from None
    if len(content) > MOST_BYTES:
        raise SourceError(f"{path} is over {MOST_BYTES >> 20} MiB, so it cannot be {what}.")
    return content


def _load(path: Path) -> Tree:
    content = read_file(path, "the kubeconfig")
    try:
        check_size(text := decode(content))
        return Tree(yaml.load(text, _Loader))
    except NotTextError as error:
        raise SourceError(f"{path} {error}.") from None
    except TooLargeError as error:
        raise SourceError(f"{path}: {error}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three: unfit for its tag
        raise SourceError(f"{explained(error, text).in_file(path)}.") from None


def _entries(documents: Sequence[tuple[Tree, Path]], kind: str) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for document, folder in documents:
        for one in document[f"{kind}s"].items:
            found.setdefault(one["name"].text, Entry(one[kind], folder))
    return found
