# In the form of `recovery.offers`. The first rule that fits the cause, and has every value that it needs, is offered.
- id: roll-back
  checks: changes/bad-change*
  fact: {kind: change.recent, field: rollout, min_strength: 0.3}
  <<: &roll-back
    action: kubernetes.rollback
    arguments: {namespace: "{namespace}", kind: "{workload}", name: "{name}", revision: "{previous}"}
    expects: {revision: "{version}"}
    summary: Roll {name} back to revision {previous}
# Only for what a pod's template decides. A registry's outage is not the rollout's fault.
- id: roll-back-broken-pods
  checks:
    - kubernetes-startup/image-not-found
    - kubernetes-startup/image-invalid
    - kubernetes-startup/image-platform
    - kubernetes-startup/bad-command
    - kubernetes-startup/wrong-architecture
    - kubernetes-startup/security-context
    - kubernetes-probes/wrong-*
    - kubernetes-probes/too-early
    - kubernetes-workloads/listens-elsewhere
    - kubernetes-workloads/bad-setting
    - kubernetes-workloads/memory-limit
    - kubernetes-workloads/crashing
  fact: {kind: change.recent, field: rollout, min_strength: 0.5}
  <<: *roll-back
- id: start-service
  checks: kubernetes-nodes/host-service-stopped
  fact: {kind: node.service}
  action: host.start-service
  arguments: {unit: "{field}"}
  summary: Start {field} on {name}
- id: scale-from-zero
  checks: kubernetes-workloads/scaled-to-zero
  fact: {kind: workload.scaled-down}
  action: kubernetes.scale
  arguments: {namespace: "{namespace}", kind: "{workload}", name: "{name}", replicas: "{replicas}"}
  expects: {replicas: "0"}
  summary: Scale {name} from 0 to {replicas}
- id: scale-out
  checks: [service-health/overloaded, resources/cpu-with-traffic]
  action: kubernetes.scale
  arguments: {namespace: "{namespace}", kind: "{workload}", name: "{name}", replicas: "{more_replicas}"}
  expects: {replicas: "{replicas}"}
  summary: Scale {name} from {replicas} to {more_replicas}
- id: restart-leak
  checks: [resources/memory-leak, kubernetes-workloads/no-file-descriptors]
  action: kubernetes.restart
  arguments: {namespace: "{namespace}", kind: "{workload}", name: "{name}"}
  summary: Restart {name} to buy time; the leak will come back
- id: cordon-node
  checks: [kubernetes-nodes/starts-fail, kubernetes-nodes/node-condition, resources/slow-node]
  components: node/*
  action: kubernetes.cordon
  arguments: {name: "{name}"}
  summary: Cordon {name}, so that new pods go elsewhere
