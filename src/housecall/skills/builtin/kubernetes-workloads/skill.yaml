format: 1
calls:
  - {capability: kubernetes.state, required: true}
  - {capability: logs.tail}
knowledge:
  - {section: Memory, checks: "memory-*"}
  - {section: Crashes, checks: crashing}
  - {section: Changed by hand, checks: [drifted, scaled-to-zero]}
checks:
  - id: memory-limit
    when: {kind: runtime.oom}
    weight: 0.95
    summary: "Container {container} of {component} is OOM-killed; its memory limit is {observed}."
    next:
      - If it runs long enough to be measured, see what it uses with `kubectl top pods -n {namespace} --containers`.
      - Raise limits.memory in {object}, or go back to a version that fitted.
  - id: memory-heap
    when: {kind: runtime.heap}
    weight: 0.95
    summary: "{component} has run out of memory under {setting}: {observed}"
    next:
      - See its memory options and limit with `kubectl describe {pod} -n {namespace}`.
      - Give the program more, within that limit, or go back to a version that fitted.
  - id: starved-of-cpu
    when: {kind: runtime.cpu-limit}
    weight: 0.95
    summary: "{component} is failing under a CPU limit of {observed}, which throttles container {container} to a crawl."
    next: Raise limits.cpu in {object}, or remove it.
  - id: evicted
    when: {kind: runtime.evicted}
    weight: 0.92
    summary: "A pod of {component} was evicted: {observed}"
    next: &describe Read its state and events with `kubectl describe {pod} -n {namespace}`.
  - id: listens-elsewhere
    when: {kind: runtime.listen}
    weight: 0.96
    summary: >-
      The environment variable {field} makes {component} listen on port {observed}, but its traffic is sent to
      {expected}.
    next: Make {field} agree with the container's port in {object}.
  - id: port-in-use
    when: {kind: runtime.bind}
    weight: 1.0
    summary: "{component} cannot bind its port, because of a conflict with another process: {observed}"
    next: Look for a second container on that port, or for hostNetwork, in `kubectl get {pod} -n {namespace} -o yaml`.
  - id: no-file-descriptors
    when: {kind: runtime.files}
    weight: 0.95
    summary: "{component} has run out of file descriptors: {observed}"
    next: &log Read its log with `kubectl logs {pod} -n {namespace} --all-containers --tail=100`.
  - id: not-permitted
    when: {kind: runtime.permission}
    weight: 0.9
    summary: "{component} lacks a permission that it needs: {observed}"
    next: Read its securityContext with `kubectl get {object} -n {namespace} -o yaml`.
  - id: forbidden-by-rbac
    when: {kind: runtime.rbac}
    weight: 1.0
    summary: "The service account of {component} lacks an RBAC permission: {observed}"
    next: See what it is bound to with `kubectl get rolebindings -n {namespace} -o wide`, and grant what it needs.
  - id: bad-setting
    when: {kind: runtime.setting}
    weight: 0.92
    summary: "{component} fails on a missing or bad setting in its environment or configuration: {observed}"
    next:
      - See its variables and mounts with `kubectl describe {object} -n {namespace}`.
      - Add or correct the setting that the error names.
  - id: finishes
    when: {kind: runtime.exits}
    weight: 0.65
    summary: "The command of {component} finishes with {observed} instead of serving, so it is restarted: {line}"
    next: *describe
  - id: crashing
    when: {kind: runtime.crash}
    weight: 0.58
    summary: "{component} keeps crashing ({observed}, restart count {restarts}): {line}"
    next: >-
      Read the run that died (without --previous if it has not restarted) with
      `kubectl logs {pod} -n {namespace} -c {field} --previous`.
  - id: not-ready
    when: {kind: workload.unready}
    weight: 0.52
    summary: "{component} is {observed} and not ready: {line}"
    next: [*describe, *log]
  - id: scaled-to-zero
    when: {kind: workload.scaled-down}
    weight: 0.95
    summary: "{component} is scaled to zero replicas, where it should have {expected}, so nothing serves its traffic."
    next:
      - See what scaled it with `kubectl get {object} -n {namespace} -o yaml --show-managed-fields`.
      - Unless that was meant, run `kubectl scale {object} -n {namespace} --replicas={replicas}`.
  - id: fits-no-node
    when: {kind: workload.no-nodes}
    weight: 0.9
    summary: "DaemonSet {component} has no pods: no node matches {observed}."
    next: Compare with `kubectl get nodes --show-labels`.
  - id: not-deployed
    when: {kind: workload.absent}
    weight: 0.95
    summary: "{field} {component} is in the manifests, but missing from {namespace}: deleted, or never applied."
    next: Confirm with `kubectl get {object} -n {namespace}`, then apply its manifest.
  - id: paused
    when: {kind: workload.paused}
    weight: 0.8
    summary: "The rollout of {component} is paused, so changes to it do not reach its pods."
    next: Find out why with `kubectl rollout history {object} -n {namespace}`, then resume it.
  - id: rollout-stuck
    when: {kind: workload.rollout}
    weight: 0.45
    summary: "The rollout of {component} has passed its deadline without finishing."
    next: See where it stands with `kubectl describe {object} -n {namespace}`.
  - id: cannot-scale
    when: {kind: workload.autoscaler}
    weight: 0.7
    lead: true
    summary: "The autoscaler of {component} cannot add pods: {observed}"
    next: Read its conditions with `kubectl describe hpa {field} -n {namespace}`.
  - id: job-failed
    when: {kind: workload.job}
    weight: 0.9
    summary: "Job {component} has failed: {observed}"
    next: *log
  - id: drifted
    when: {kind: workload.drift}
    weight: 0.9
    summary: "{component} differs from its manifest: {field} is {observed}, where the manifest has {expected}."
    next:
      - See what changed it with `kubectl get {object} -n {namespace} -o yaml --show-managed-fields`.
      - If that was a mistake, apply the manifest.
