"""What a recorded command line asked for. The line is only ever read, never run."""

import re
import shlex
from dataclasses import dataclass
from functools import lru_cache

from housecall.signals.kubernetes.tree import Tree, UnreadableError

_SHORT_NAMES = {
    "Pod": "po",
    "Deployment": "deploy",
    "StatefulSet": "sts",
    "DaemonSet": "ds",
    "ReplicaSet": "rs",
    "ReplicationController": "rc",
    "Job": "job",
    "CronJob": "cj",
    "HorizontalPodAutoscaler": "hpa",
    "Service": "svc",
    "Endpoints": "ep",
    "Ingress": "ing",
    "NetworkPolicy": "netpol",
    "Node": "no",
    "PersistentVolumeClaim": "pvc",
    "PersistentVolume": "pv",
    "StorageClass": "sc",
    "ResourceQuota": "quota",
    "LimitRange": "limits",
    "ConfigMap": "cm",
    "Secret": "secret",
    "ServiceAccount": "sa",
    "Event": "ev",
}
_KINDS = {
    spelling.lower(): kind
    for kind, short in _SHORT_NAMES.items()
    for spelling in (short, kind, kind + "s", kind + "es", kind[:-1] + "ies")
}
_GROUPS = {"", "apps", "batch", "autoscaling", "extensions", "networking.k8s.io", "storage.k8s.io", "events.k8s.io"}
_ALL = ("Pod", "Service", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob")
CLUSTER_WIDE = frozenset({"Node", "PersistentVolume", "StorageClass"})

_LONG = {"-n": "--namespace", "-o": "--output", "-l": "--selector", "-f": "--filename", "-k": "--kustomize"}
_FILTERS = {"--selector", "--field-selector", "--filename", "--kustomize", "--for"}
_TAKES_VALUE = {
    *_LONG.values(),
    *_FILTERS,
    *("--context", "--kubeconfig", "--cluster", "--user", "--token", "--server", "-s", "--as", "--as-group"),
    *("--sort-by", "--request-timeout", "--chunk-size", "--label-columns", "-L", "--template", "--types"),
}
_SSH_TAKES_VALUE = {f"-{letter}" for letter in "BbcDEeFIiJLlmOopQRSWw"}


@dataclass(frozen=True)
class Kubectl:
    verb: str  # get or describe
    kinds: tuple[str, ...]  # those of its kinds that Housecall has a use for
    mixed: bool  # whether it named several kinds
    namespace: str | None
    everywhere: bool
    output: str
    whole: bool  # whether it asked for every object of its kinds


@dataclass(frozen=True)
class Systemctl:
    host: str


@lru_cache(maxsize=256)  # asked of every row and object
def kind_named(word: str) -> str | None:
    """The kind that `po`, `pods` or `deployment.apps` stands for. A custom resource may share a name, not a group."""
    name, _, group = word.lower().partition(".")
    return _KINDS.get(name) if re.sub(r"^v\d\w*\.?", "", group) in _GROUPS else None


def read_command(line: str) -> Kubectl | Systemctl:
    try:
        words = shlex.split(line)
    except ValueError:
        raise UnreadableError("its command line has an unclosed quote") from None
    programs = [re.split(r"[/\\]", word)[-1].removesuffix(".exe") for word in words]
    for index, program in enumerate(programs):
        if program in ("kubectl", "oc", "k"):
            return _kubectl(words[index + 1 :])
    if "ssh" in programs and re.search(r"\bsystemctl\b", line) and re.search(r"\bstatus\b", line):
        return _ssh(words[programs.index("ssh") + 1 :])
    raise UnreadableError("only `kubectl get`, `kubectl describe` and `ssh HOST systemctl status UNIT` are read")


def _ssh(words: list[str]) -> Systemctl:
    rest = iter(words)
    for word in rest:
        if word in _SSH_TAKES_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            return Systemctl(word.rpartition("@")[2])
    raise UnreadableError("its command line names no host")


def _kubectl(words: list[str]) -> Kubectl:
    piped = next((index for index, word in enumerate(words) if word.startswith("|")), None)
    plain, flags = _split_flags([word for word in words[:piped] if not re.match(r"\d?>", word)])
    if plain[:1] == ["events"]:
        plain = ["get", *plain]
    if len(plain) < 2 or plain[0] not in ("get", "describe"):
        raise UnreadableError("of `kubectl`, only `get KIND` and `describe KIND` are read")
    verb, first, *names = plain
    asked = [word.partition("/")[0] for word in plain[1:]] if "/" in first else first.split(",")
    kinds = [kind for word in asked for kind in (_ALL if word == "all" else [kind_named(word)])]
    return Kubectl(
        verb=verb,
        kinds=tuple(kind for kind in dict.fromkeys(kinds) if kind),
        mixed=len(set(kinds)) > 1,
        namespace=flags.get("--namespace"),
        everywhere=flags.get("--all-namespaces", flags.get("-A", "false")) != "false",
        output=flags.get("--output", ""),
        whole=not (names or "/" in first or piped is not None or _FILTERS & flags.keys()),
    )


def _split_flags(words: list[str]) -> tuple[list[str], dict[str, str]]:
    plain, flags = [], {}
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            plain.append(word)
            continue
        if word[:2] in _LONG:
            name, value = _LONG[word[:2]], word[2:].removeprefix("=")
        else:
            name, _, value = word.partition("=")
        flags[name] = value or (next(rest, "") if name in _TAKES_VALUE else "true")
    return plain, flags


def is_built_in(tree: Tree) -> bool:
    group = tree["apiVersion"].text.rpartition("/")[0]
    return kind_named(f"{tree['kind'].text}.{group}") == tree["kind"].text
