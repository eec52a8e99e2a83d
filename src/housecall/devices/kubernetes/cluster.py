"""The operations on a cluster, whichever way it is reached."""

import re
from abc import abstractmethod
from collections.abc import Collection
from datetime import timedelta
from urllib.parse import urlencode

from housecall.core.deadline import deadline
from housecall.core.errors import SourceError
from housecall.core.records import Record
from housecall.devices.connection import Connection, Operation, Result
from housecall.devices.kubernetes.arguments import Cordon, History, Node, RollBack, Scale, Workload
from housecall.devices.kubernetes.places import Place
from housecall.devices.kubernetes.rollouts import Revision, describe, describe_history, numbered, revisions_of
from housecall.devices.stopping import StopError
from housecall.signals.kubernetes.tree import Json, Tree
from housecall.signals.live.kubernetes.resources import RESOURCES

CHECK_SECONDS = 20.0
# An admission webhook or policy denies with whatever status it likes, often 400 or 422.
DENIED = re.compile(r"denied (the )?request")


class Cluster(Connection):
    place: Place
    operations = {
        "workload": Operation(Workload, changes=False),
        "history": Operation(History, changes=False),
        "autoscaler": Operation(Workload, changes=False),
        "node": Operation(Node, changes=False),
        "roll_back": Operation(RollBack, changes=True),
        "restart": Operation(Workload, changes=True),
        "scale": Operation(Scale, changes=True),
        "cordon": Operation(Cordon, changes=True),
    }

    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        try:
            with deadline(timedelta(seconds=seconds)):
                if self.operations[verb].changes:
                    return Result("ok", await self._change(arguments))
                return Result("ok", value=await self._read(verb, arguments))
        except StopError as stop:
            return stop.result
        except SourceError as error:  # no usable kubeconfig or credential
            return Result("unreachable", str(error))

    def disagreement(self, others: Collection[Connection]) -> str:
        if self.place.wanders:
            return "give `context`, or `kubectl config use-context` would change which cluster a fix goes to"
        return ""

    async def check(self) -> Result:
        try:
            with deadline(timedelta(seconds=CHECK_SECONDS)):
                # Unlike /version, this needs credentials.
                known = (await self.get("/apis/apps"))["kind"].text == "APIGroup"
        except StopError as stop:
            return stop.result
        except SourceError as error:
            return Result("unreachable", str(error))
        if not known:
            return Result("failed", "It answered, but not as a Kubernetes API server does.")
        return Result("ok", "The cluster answers, and accepts the credentials.")

    @abstractmethod
    async def get(self, path: str) -> Tree:
        """This and the four below raise StopError. A reading that gets no answer is `unreachable`."""

    @abstractmethod
    async def roll_back(self, asked: Workload, workload: Tree, revision: Revision) -> None: ...

    @abstractmethod
    async def restart(self, asked: Workload) -> None: ...

    @abstractmethod
    async def scale(self, asked: Scale) -> None: ...

    @abstractmethod
    async def cordon(self, asked: Cordon) -> None: ...

    async def _read(self, verb: str, asked: Record) -> Json:
        if isinstance(asked, Node):
            return {"cordoned": (await self._object(asked.path, "Node"))["spec.unschedulable"].flag}
        assert isinstance(asked, Workload)
        if verb == "autoscaler":
            return {"name": await self._autoscaler(asked)}
        workload = await self._object(asked.path, asked.resource.kind)
        if isinstance(asked, History):
            return describe_history(workload, await self._revisions(asked, workload), asked.revision)
        return describe(workload)

    async def _change(self, asked: Record) -> str:
        if isinstance(asked, Cordon):
            await self.cordon(asked)
            return f"{'Cordoned' if asked.cordoned else 'Uncordoned'} node {asked.name}."
        if isinstance(asked, Scale):
            await self.scale(asked)
            return f"Scaled {asked} to {asked.replicas}."
        assert isinstance(asked, Workload)
        workload = await self._object(asked.path, asked.resource.kind)
        if workload["spec.paused"].flag:  # the change would lie in wait for whoever resumes it
            raise StopError("failed", f"The {asked} is paused.")
        if not isinstance(asked, RollBack):
            await self.restart(asked)
            return f"Began a restart of {asked}."
        if not (revision := numbered(await self._revisions(asked, workload), asked.revision)):
            raise StopError("failed", f"The {asked} has no revision {asked.revision}.")
        await self.roll_back(asked, workload, revision)
        return f"Gave {asked} the template of revision {asked.revision}."

    async def _object(self, path: str, kind: str) -> Tree:
        """Any other JSON would read as a workload with nothing to do, or a node that is not cordoned."""
        if (found := await self.get(path))["kind"].text != kind:
            raise StopError("failed", f"The answer was not a {kind}. Check that the address is the API server's.")
        return found

    async def _revisions(self, asked: Workload, workload: Tree) -> list[Revision]:
        holder = RESOURCES["ReplicaSet" if asked.kind == "deployment" else "ControllerRevision"]
        selector = ",".join(f"{key}={text}" for key, text in workload["spec.selector.matchLabels"].mapping.items())
        path = f"{holder.path(asked.namespace)}?{urlencode({'labelSelector': selector})}"
        return revisions_of(workload, (await self._object(path, f"{holder.kind}List"))["items"].items)

    async def _autoscaler(self, asked: Workload) -> str:
        resource = RESOURCES["HorizontalPodAutoscaler"]
        for one in (await self._object(resource.path(asked.namespace), f"{resource.kind}List"))["items"].items:
            target = one["spec.scaleTargetRef"]
            if (target["kind"].text, target["name"].text) == (asked.resource.kind, asked.name):
                return f"hpa/{one['metadata.name'].text}"
        return "none"
