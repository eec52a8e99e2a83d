"""All that Housecall ever lists. Secrets are not here: even their metadata can hold their values."""

from dataclasses import dataclass
from urllib.parse import quote

from housecall.signals.kubernetes.commands import CLUSTER_WIDE


@dataclass(frozen=True)
class Resource:
    kind: str
    plural: str
    group: str = ""
    version: str = "v1"

    @property
    def namespaced(self) -> bool:
        return self.kind not in (*CLUSTER_WIDE, "Namespace")

    @property
    def name(self) -> str:
        """As `kubectl auth can-i` takes it."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str | None) -> str:
        root = f"/apis/{self.group}/{self.version}" if self.group else f"/api/{self.version}"
        return root + (f"/namespaces/{quote(namespace, safe='')}" if namespace else "") + f"/{self.plural}"


# The most telling first, in case time runs out.
RESOURCES = {
    resource.kind: resource
    for resource in (
        Resource("Pod", "pods"),
        Resource("Deployment", "deployments", "apps"),
        Resource("Event", "events"),
        Resource("Node", "nodes"),
        Resource("Service", "services"),
        Resource("EndpointSlice", "endpointslices", "discovery.k8s.io"),
        Resource("ReplicaSet", "replicasets", "apps"),
        Resource("StatefulSet", "statefulsets", "apps"),
        Resource("DaemonSet", "daemonsets", "apps"),
        Resource("ReplicationController", "replicationcontrollers"),
        Resource("Job", "jobs", "batch"),
        Resource("CronJob", "cronjobs", "batch"),
        Resource("ResourceQuota", "resourcequotas"),
        Resource("LimitRange", "limitranges"),
        Resource("HorizontalPodAutoscaler", "horizontalpodautoscalers", "autoscaling", "v2"),
        Resource("Ingress", "ingresses", "networking.k8s.io"),
        Resource("NetworkPolicy", "networkpolicies", "networking.k8s.io"),
        Resource("PersistentVolumeClaim", "persistentvolumeclaims"),
        Resource("PersistentVolume", "persistentvolumes"),
        Resource("StorageClass", "storageclasses", "storage.k8s.io"),
        Resource("ServiceAccount", "serviceaccounts"),
        Resource("ConfigMap", "configmaps"),
        Resource("ControllerRevision", "controllerrevisions", "apps"),
        Resource("Namespace", "namespaces"),
    )
}
WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicationController", "Job", "CronJob")
