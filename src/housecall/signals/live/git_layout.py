"""Which service a file belongs to, by the usual layouts of monorepos and GitOps repositories."""

import re
from collections.abc import Sequence
from itertools import dropwhile

# A folder with one of these files is something that is built or deployed.
_IMAGE = re.compile(r"(?:Docker|Container)file")
_MARKER = re.compile(r"(?:Docker|Container)file|Chart\.yaml|kustomization\.ya?ml|Procfile")
_MANIFEST = re.compile(r"(.+?)(?:[-_.](?:deployment|statefulset|service|svc|configmap|values|hpa|ingress))?\.ya?ml")

_HOLDERS = {"services", "microservices", "apps", "applications", "charts", "workloads"}
_MANIFESTS = {"k8s", "kubernetes", "kubernetes-manifests", "manifests", "deploy", "deployments", "helm", "gitops"}
_UNRELEASED = {"dev", "development", "staging", "stage", "qa", "sandbox", "preview"}
_ARRANGEMENT = {
    *("base", "overlays", "envs", "environments", "clusters", "prod", "production", "src", "docker", "templates"),
    *_UNRELEASED,
    *_HOLDERS,
    *_MANIFESTS,
}
# Files and folders that are named after a kind of object, not after a service.
_NOT_A_NAME = re.compile(
    r"(?:kustomization|values|chart|namespace|deployment|statefulset|service|configmap|ingress|secret|rbac|role"
    r"|serviceaccount|networkpolicy|crd|pvc|hpa|pdb|common|shared|script)s?(?:[-.](?:prod|production))?",
    re.IGNORECASE,
)
_NEVER_RUN = {"docs", "doc", "test", "tests", "e2e", "examples", ".github", ".gitlab", ".circleci"}


class Layout:
    def __init__(self, files: Sequence[str], repository: str, namespace: str | None = None) -> None:
        """`files` are all that the repository has; `repository` is its name."""
        self._skipped = (_NEVER_RUN | _UNRELEASED) - {namespace}
        parted = (each.rpartition("/") for each in files)
        places = [(folder, name) for folder, _, name in parted if _MARKER.fullmatch(name) and self._runs(folder)]
        self._marked = {folder for folder, _ in places}
        images = {folder for folder, name in places if _IMAGE.fullmatch(name)}
        # One image, built at the top, is one service, whatever its folders are called.
        alone = images and all(_ARRANGEMENT.issuperset(filter(None, folder.split("/"))) for folder in images)
        self._only = repository if alone else None

    def service(self, path: str) -> str | None:
        """None for a file that is no service's, or that does not reach production."""
        folder, _, name = path.rpartition("/")
        if not self._runs(folder) or name.lower().endswith((".md", ".rst")):
            return None
        folders = folder.split("/")
        return self._only or _held(folders, name) or self._nearest_marked(folders)

    def _runs(self, folder: str) -> bool:
        return self._skipped.isdisjoint(folder.split("/"))

    def _nearest_marked(self, folders: list[str]) -> str | None:
        for depth in range(len(folders), 0, -1):
            if "/".join(folders[:depth]) in self._marked:
                return next((each for each in reversed(folders[:depth]) if each and each not in _ARRANGEMENT), None)
        return None


def _held(folders: list[str], file: str) -> str | None:
    """The first name below a folder such as `services` or `k8s`, as in `apps/base/cart/` and `k8s/cart.yaml`."""
    if folders[0] in ("clusters", "envs", "environments"):  # the next folder names one of them
        folders = ["apps", *folders[2:]]
    rest = list(dropwhile(_ARRANGEMENT.__contains__, folders))
    if (_HOLDERS | _MANIFESTS).isdisjoint(folders[: len(folders) - len(rest)]):
        return None
    found = _MANIFEST.fullmatch(file)
    name = rest[0] if rest else found[1] if found else None
    return None if name is None or _NOT_A_NAME.fullmatch(name) else name
