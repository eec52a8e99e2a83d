"""The `kubectl` connection: the commands that a person would run, and never through a shell."""

import json
import re
from collections.abc import Collection

from housecall.core.config import ConfigPath
from housecall.core.deadline import seconds_left
from housecall.core.records import Record
from housecall.core.redaction import redact
from housecall.devices.connection import Connection, Status
from housecall.devices.kubernetes.arguments import Cordon, Scale, Workload
from housecall.devices.kubernetes.cluster import DENIED, Cluster
from housecall.devices.kubernetes.places import Place
from housecall.devices.kubernetes.rollouts import Revision
from housecall.devices.stopping import StopError
from housecall.devices.tools import run_tool
from housecall.signals.kubernetes.tree import Tree

SAID_LIMIT = 400
MOST_BYTES = 64 * 2**20  # of one answer: hundreds of revisions of a large template

# kubectl exits with 1 whatever went wrong, so its words are all there is to go by.
_REFUSED = re.compile(
    r"\(Forbidden\)|is forbidden|\(Unauthorized\)|must be logged in|provide credentials|x509: |Please enter Username"
    r"|remote error: tls: [a-z ]*certificate"
)
_NOT_SENT = re.compile(
    r"was refused|dial tcp|no such host|TLS handshake timeout|getting credentials|no configuration has been provided"
    r"|error loading config|context \S+ does not exist|context was not found|no such file or directory"
)
_ANSWERED = re.compile(
    r"\((NotFound|Conflict|Invalid|BadRequest|ServiceUnavailable|TooManyRequests)\)|not found|is invalid"
    r"|unable to find specified revision|paused|within the past second"
)
_LOG_LINE = re.compile(r"[IWE]\d{4} |Warning: ")


class KubectlSettings(Record):
    kubeconfig: ConfigPath | None = None
    """A kubeconfig file. Default: whatever kubectl would use."""
    context: str = ""
    """Required with the usual kubeconfig, so that `kubectl config use-context` cannot move a fix."""
    program: str = "kubectl"
    """The path of kubectl."""
    same_cluster: bool = False
    """It is the cluster of the `kubernetes` connection, though by another address, such as a proxy's."""


class Kubectl(Cluster):
    settings = KubectlSettings

    def __init__(self, settings: KubectlSettings) -> None:
        chosen = {"kubeconfig": settings.kubeconfig, "context": settings.context}
        self._command = [settings.program, *(f"--{flag}={value}" for flag, value in chosen.items() if value)]
        self.place = Place(kubeconfig=settings.kubeconfig, context=settings.context)
        self._same_cluster = settings.same_cluster

    def disagreement(self, others: Collection[Connection]) -> str:
        """With the API down nothing could compare the two, and that is just when kubectl takes over."""
        api = next((each for each in others if isinstance(each, Cluster)), None)
        if (problem := super().disagreement(others)) or api is None or self._same_cluster:
            return problem
        own, other = self.place.server(), api.place.server()
        if own and other and own != other:
            return (
                f"it leads to {own}, but `kubernetes` to {other}, so a fix could move to another cluster. "
                "If both are one cluster's addresses, add `same_cluster: true`"
            )
        return ""

    async def get(self, path: str) -> Tree:
        output = await self._run("get", f"--raw={path}", changing=False)
        try:
            return Tree(json.loads(output))
        except (ValueError, RecursionError):
            raise StopError("failed", "kubectl printed something other than JSON, or too much of it.") from None

    async def roll_back(self, asked: Workload, workload: Tree, revision: Revision) -> None:
        await self._run("rollout", "undo", *_naming(asked), f"--to-revision={revision.number}")

    async def restart(self, asked: Workload) -> None:
        await self._run("rollout", "restart", *_naming(asked))

    async def scale(self, asked: Scale) -> None:
        await self._run("scale", *_naming(asked), f"--replicas={asked.replicas}")

    async def cordon(self, asked: Cordon) -> None:
        await self._run("cordon" if asked.cordoned else "uncordon", asked.name, must_be_quiet=True)

    async def close(self) -> None:
        """Nothing is kept open."""

    async def _run(self, *words: str, changing: bool = True, must_be_quiet: bool = False) -> bytes:
        """`must_be_quiet` is for `cordon`, which exits with 0 when it is denied, and only prints why."""
        seconds = seconds_left()
        ran = await run_tool("kubectl", [*self._command, *words], most=MOST_BYTES)
        if ran.exit is None:
            raise StopError("unknown" if changing else "unreachable", f"kubectl did not end within {seconds:.0f} s.")
        lines = [line for line in ran.stderr.decode(errors="replace").splitlines() if not _LOG_LINE.match(line)]
        if ran.exit == 0 and not (must_be_quiet and any(line.startswith("error") for line in lines)):
            return ran.stdout
        said = " ".join(" ".join(lines).split()) or f"exit status {ran.exit}"
        raise StopError(_meaning(said, changing), f"kubectl: {redact(said)[:SAID_LIMIT]}")


def _naming(asked: Workload) -> tuple[str, str]:
    return f"{asked.resource.name}/{asked.name}", f"--namespace={asked.namespace}"


def _meaning(said: str, changing: bool) -> Status:
    if _REFUSED.search(said) or DENIED.search(said):
        return "refused"
    if _NOT_SENT.search(said) and "from server" not in said:  # the server may quote its own trouble with a webhook
        return "unreachable"
    return "unknown" if changing and not _ANSWERED.search(said) else "failed"
