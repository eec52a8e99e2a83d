format: 1
calls:
  - {capability: kubernetes.state, required: true}
knowledge:
  - {section: Host services, checks: "host-service-*"}
  - {section: Conditions, checks: "node-*"}
checks:
  - id: host-service-stopped
    when: {kind: node.service}
    weight: 0.98
    summary: "{field} on {component} is {observed}, so {effect}."
    next:
      - On {host}, read why with `journalctl -u {field} -n 100 --no-pager`.
      - Unless it was stopped on purpose, mend any error in that log and start it with `sudo systemctl start {field}`.
  - id: system-pod-failing
    when: {kind: node.system-pod}
    weight: 1.0
    summary: "The {field} pod of {component} is failing ({observed}), so {effect}."
    next: Read its log with `kubectl logs {pod} -n {namespace} --tail=100`.
  - id: node-not-ready
    when: {kind: node.not-ready}
    weight: 0.9
    summary: "{component} is NotReady: {line}"
    next:
      - &describe Read its conditions and events with `kubectl describe {object}`.
      - On the node, run `systemctl status kubelet containerd`.
  - id: node-condition
    when: {kind: node.condition}
    weight: 0.88
    summary: "{component} has {field}: {line}"
    next:
      - *describe
      - On the node, look for a full disk with `df -h`, and for a lack of memory with `free -m`.
  - id: starts-fail
    when: {kind: node.starts}
    weight: 0.85
    summary: "{component} cannot start the pods of {victims}: {observed}"
    next:
      - Read the whole error with `kubectl describe {pod} -n {namespace}`.
      - Check that node's network and storage plugins in `kubectl get pods -n kube-system -o wide`.
      - Meanwhile keep new pods off it with `kubectl cordon {field}`, and delete the stuck ones so that they move.
  - id: node-event
    when: {kind: node.event}
    weight: 0.9
    lead: true
    summary: "{component} has just reported {field}: {observed}"
    next: *describe
