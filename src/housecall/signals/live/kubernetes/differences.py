"""What one pod template changes in another. Only images and resources are given by value: the rest may be secret."""

import re
from collections.abc import Iterator

from housecall.signals.kubernetes.tree import Json, Tree
from housecall.signals.live.kubernetes.inventory import named

RESTARTED = "restarted, with nothing else changed"
CAUSE_LIMIT = 120

_RESTART_MARK = "kubectl.kubernetes.io/restartedAt"
_GENERATED = ("pod-template-hash", "controller-revision-hash")
_CONTAINERS = ("containers", "initContainers")


def differences(old: Tree, new: Tree) -> list[str]:
    """Most telling first."""
    before, after = (
        {one["name"].text: one for key in _CONTAINERS for one in side[f"spec.{key}"].items} for side in (old, new)
    )
    found = [f"container {name} added" for name in after if name not in before]
    found += [f"container {name} removed" for name in before if name not in after]
    for name in (name for name in after if name in before):
        found += [(f"{name}: " if len(after) > 1 else "") + said for said in _in_container(before[name], after[name])]
    if fields := _differing(_fields(old["spec"]), _fields(new["spec"]), *_CONTAINERS):
        found.append(f"{named(fields)} changed")
    marks = {
        part: _differing(_fields(old[f"metadata.{part}"]), _fields(new[f"metadata.{part}"]), *_GENERATED)
        for part in ("labels", "annotations")
    }
    for part, keys in marks.items():
        if keys := [key for key in keys if key != _RESTART_MARK]:
            found.append(f"{part} changed: {named(keys)}")
    restarted = _RESTART_MARK in marks["annotations"]
    return found or [RESTARTED] * restarted


def stated_cause(text: str) -> str:
    """A change-cause is often the whole command, so it ends where that begins to give values."""
    head, *values = re.split(r"""[=\[{]|(?<=\s)['"]|\s-{1,2}[a-zA-Z]""", " ".join(text.split()), maxsplit=1)
    words = head.strip()
    if len(words) > CAUSE_LIMIT:  # at a whole word, since half a credential would not be recognised
        return words[:CAUSE_LIMIT].rpartition(" ")[0] + " …"
    return f"{words} …" if values and words else words


def _in_container(old: Tree, new: Tree) -> Iterator[str]:
    if (was := old["image"].text) != (now := new["image"].text):
        yield f"image {_images(was, now)}"
    before, after = ({one["name"].text: one.value for one in side["env"].items} for side in (old, new))
    changed = _differing(before, after)
    for verb, names in (
        ("added", [name for name in changed if name not in before]),
        ("removed", [name for name in changed if name not in after]),
        ("changed", [name for name in changed if name in before and name in after]),
    ):
        if names:
            yield f"env {named(names)} {verb}"
    for part in ("requests", "limits"):
        had, has = (side[f"resources.{part}"].mapping for side in (old, new))
        for name in _differing(had, has):
            yield f"{part}.{name} {had.get(name, 'unset')} -> {has.get(name, 'unset')}"
    if fields := _differing(_fields(old), _fields(new), "image", "env", "resources"):
        yield f"{named(fields)} changed"


def _images(old: str, new: str) -> str:
    """Without the registry and path that they share, and with digests cut to what tells them apart."""
    if old.rpartition("/")[0] == new.rpartition("/")[0]:
        old, new = old.rpartition("/")[2], new.rpartition("/")[2]
    return re.sub(r"(@sha256:[0-9a-f]{12})[0-9a-f]+", r"\1", f"{old} -> {new}")


def _fields(tree: Tree) -> Json:
    return tree.value if isinstance(tree.value, dict) else {}


def _differing(old: Json, new: Json, *ignored: str) -> list[str]:
    return sorted(key for key in {*old, *new} - {*ignored} if old.get(key) != new.get(key))
