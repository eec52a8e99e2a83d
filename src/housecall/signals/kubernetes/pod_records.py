"""Pods and pod templates, from the API's shape to records."""

from collections.abc import Iterator
from typing import Literal

from housecall.core import cluster
from housecall.signals.kubernetes.credentials import Scrubber
from housecall.signals.kubernetes.tree import PRINTED, Tree

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_TIMINGS = {
    "delay": "initialDelaySeconds",
    "timeout": "timeoutSeconds",
    "period": "periodSeconds",
    "failures": "failureThreshold",
}


def selector(tree: Tree) -> cluster.Selector:
    exact = [cluster.Requirement(key=key, values=(value,)) for key, value in tree["matchLabels"].mapping.items()]
    others = [
        cluster.Requirement(key=one["key"].text, operator=one["operator"].text, values=one["values"].texts)
        for one in (*tree["matchExpressions"].items, *tree["matchFields"].items)
    ]
    return (*exact, *others)


def pod_spec(spec: Tree, scrub: Scrubber) -> cluster.PodSpec | None:
    if not spec["containers"].items:
        return None
    return cluster.PodSpec(
        containers=tuple(
            _container(one, spec["securityContext"], section == "initContainers", scrub)
            for section in ("initContainers", "containers")
            for one in spec[section].items
        ),
        volumes=tuple(map(_volume, spec["volumes"].items)),
        service_account=spec["serviceAccountName"].text or spec["serviceAccount"].text,
        node_selector=spec["nodeSelector"].mapping,
        tolerations=tuple(
            cluster.Toleration(
                key=one["key"].text,
                value=None if one["operator"].text == "Exists" else one["value"].text,
                effect=one["effect"].text,
            )
            for one in spec["tolerations"].items
        ),
        complete=not spec[PRINTED],
        node_name=spec["nodeName"].text,
        node_affinity=tuple(map(selector, spec[f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms"].items)),
        pod_rules=tuple(_pod_rules(spec)),
        scheduler=spec["schedulerName"].text,
        scheduling_gates=tuple(one["name"].text for one in spec["schedulingGates"].items),
        pull_secrets=tuple(one["name"].text for one in spec["imagePullSecrets"].items),
        dns_policy=spec["dnsPolicy"].text,
        nameservers=spec["dnsConfig.nameservers"].texts,
        host_network=spec["hostNetwork"].flag,
        host_aliases={name: one["ip"].text for one in spec["hostAliases"].items for name in one["hostnames"].texts},
    )


def _pod_rules(spec: Tree) -> Iterator[cluster.PodRule]:
    spreads = spec["topologySpreadConstraints"].items
    terms: dict[Literal["affinity", "anti-affinity", "spread"], list[Tree]] = {
        "affinity": spec[f"affinity.podAffinity.{_REQUIRED}"].items,
        "anti-affinity": spec[f"affinity.podAntiAffinity.{_REQUIRED}"].items,
        "spread": [one for one in spreads if one["whenUnsatisfiable"].text != "ScheduleAnyway"],
    }
    for rule, found in terms.items():
        for term in found:
            yield cluster.PodRule(
                type=rule, selector=selector(term["labelSelector"]), topology=term["topologyKey"].text
            )


def _container(tree: Tree, pod_security: Tree, init: bool, scrub: Scrubber) -> cluster.Container:
    own = tree["securityContext"]
    return cluster.Container(
        name=tree["name"].text,
        image=tree["image"].text,
        init=init,
        command=scrub.message(" ".join((*tree["command"].texts, *tree["args"].texts))),
        ports=tuple(
            cluster.Port(
                number=one["containerPort"].number or 0,
                name=one["name"].text,
                protocol=one["protocol"].text or "TCP",
                host_port=one["hostPort"].number or 0,
            )
            for one in tree["ports"].items
        ),
        variables=tuple(_variable(one, scrub) for one in tree["env"].items),
        variables_from=tuple(
            _reference(kind, one[field], prefix=one["prefix"].text)
            for one in tree["envFrom"].items
            for kind, field in (("ConfigMap", "configMapRef"), ("Secret", "secretRef"))
            if one[field]
        ),
        requests=tree["resources.requests"].mapping,
        limits=tree["resources.limits"].mapping,
        probes=tuple(_probes(tree, scrub)),
        mounts=tuple(
            cluster.Mount(
                path=one["mountPath"].text,
                volume=one["name"].text,
                read_only=one["readOnly"].flag,
                sub_path=one["subPath"].text,
            )
            for one in tree["volumeMounts"].items
        ),
        security=cluster.Security(
            user=(own["runAsUser"] or pod_security["runAsUser"]).number,
            fs_group=pod_security["fsGroup"].number,
            non_root=(own["runAsNonRoot"] or pod_security["runAsNonRoot"]).flag,
            read_only_root=own["readOnlyRootFilesystem"].flag,
        ),
    )


def _reference(kind: str, tree: Tree, prefix: str = "") -> cluster.Reference:
    keys = [one["key"].text for one in (tree, *tree["items"].items) if one["key"]]
    name = (tree["name"] or tree["secretName"] or tree["claimName"]).text
    return cluster.Reference(kind=kind, name=name, keys=tuple(keys), optional=tree["optional"].flag, prefix=prefix)


def _variable(tree: Tree, scrub: Scrubber) -> cluster.Variable:
    name = tree["name"].text
    for kind, field in (("ConfigMap", "valueFrom.configMapKeyRef"), ("Secret", "valueFrom.secretKeyRef")):
        if tree[field]:
            return cluster.Variable(name=name, reference=_reference(kind, tree[field]))
    return cluster.Variable(name=name, value=None if tree["valueFrom"] else scrub.setting(name, tree["value"].text))


def _probes(container: Tree, scrub: Scrubber) -> Iterator[cluster.Probe]:
    for name in ("startup", "liveness", "readiness"):
        tree = container[f"{name}Probe"]
        if not tree:
            continue
        protocol, port, target = "exec", "", " ".join(tree["exec.command"].texts)
        if http := tree["httpGet"]:
            protocol, port, target = http["scheme"].text.lower() or "http", http["port"].text, http["path"].text or "/"
        elif tree["tcpSocket"]:
            protocol, port = "tcp", tree["tcpSocket.port"].text
        elif tree["grpc"]:
            protocol, port, target = "grpc", tree["grpc.port"].text, tree["grpc.service"].text
        timings = {field: tree[key].number for field, key in _TIMINGS.items() if tree[key].number}
        yield cluster.Probe.model_validate(
            {"type": name, "protocol": protocol, "port": port, "target": scrub.message(target), **timings}
        )


def _volume(tree: Tree) -> cluster.PodVolume:
    kinds = {"configMap": "ConfigMap", "secret": "Secret", "persistentVolumeClaim": "PersistentVolumeClaim"}
    return cluster.PodVolume(
        name=tree["name"].text,
        type=next((key for key in tree.mapping if key != "name"), ""),
        references=tuple(
            _reference(kind, source[field])
            for source in (tree, *tree["projected.sources"].items)
            for field, kind in kinds.items()
            if source[field]
        ),
    )


def container_statuses(status: Tree, scrub: Scrubber) -> tuple[cluster.ContainerStatus, ...]:
    return tuple(
        cluster.ContainerStatus(
            name=one["name"].text,
            init=section == "initContainerStatuses",
            ready=one["ready"].flag,
            restarts=one["restartCount"].number or 0,
            current=_run(one["state"], scrub),
            previous=_run(one["lastState"], scrub),
        )
        for section in ("initContainerStatuses", "containerStatuses")
        for one in status[section].items
    )


def _run(states: Tree, scrub: Scrubber) -> cluster.Run | None:
    for state in ("waiting", "running", "terminated"):
        if tree := states[state]:
            return cluster.Run(
                state=state,
                reason=tree["reason"].text,
                message=scrub.message(tree["message"].text),
                exit_code=tree["exitCode"].number,
                started_at=tree["startedAt"].time,
                finished_at=tree["finishedAt"].time,
            )
    return None
