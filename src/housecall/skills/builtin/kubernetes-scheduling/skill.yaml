format: 1
calls:
  - {capability: kubernetes.state, required: true}
knowledge:
  - {section: Placement, checks: "placement-*"}
  - {section: Room, checks: no-room}
checks:
  - id: placement-selector
    when: {kind: scheduling.selector}
    weight: 0.95
    summary: "{component} is Pending: its nodeSelector {observed} matches no node (they have {expected})."
    next: &labels
      - Compare with `kubectl get nodes --show-labels`.
      - Correct the {field} of {object}, or label the nodes that are meant for it.
  - id: placement-affinity
    when: {kind: scheduling.affinity}
    weight: 0.95
    summary: "{component} is Pending: its required node affinity, {observed}, fits no node (they have {expected})."
    next: *labels
  - id: placement-cordon
    when: {kind: scheduling.cordon}
    weight: 0.95
    summary: "{component} is Pending: every node that it may use is cordoned ({expected})."
    next:
      - See whether they still are (SchedulingDisabled) with `kubectl get nodes`.
      - If their maintenance is over, uncordon them; otherwise let {object} use other nodes.
  - id: placement-taint
    when: {kind: scheduling.taint}
    weight: 0.95
    summary: "{component} is Pending: it has no toleration for the taint {observed} on {expected}."
    next:
      - Read the taints with `kubectl describe nodes`.
      - Remove the taint if it is a mistake; otherwise add a toleration to {object}.
  - id: placement-node-down
    when: {kind: scheduling.node-down}
    weight: 0.55
    summary: "{component} is Pending: the only nodes that it may use are unwell: {expected}."
    next: Read their conditions with `kubectl describe nodes`.
  - id: no-room
    when: {kind: scheduling.resources}
    weight: 0.95
    summary: "{component} is Pending for insufficient {field}: it requests {observed}, but {expected}."
    next:
      - See what is requested on each node with `kubectl describe nodes`.
      - Lower the request of {object}, free some capacity, or add a node.
  - id: host-port-taken
    when: {kind: scheduling.host-port}
    weight: 0.95
    summary: "{component} is Pending: its host port {observed} is already in use on {expected}."
    next:
      - See where pods run with `kubectl get pods -A -o wide`.
      - Drop or change the hostPort of {object}. A node can give each to one pod only.
  - id: placement-pod-affinity
    when: {kind: scheduling.pod-affinity}
    weight: 0.95
    summary: "{component} is Pending: its required pod affinity wants pods with {observed}, and none runs on {expected}."
    next: &neighbours
      - See where those pods run with `kubectl get pods -n {namespace} -o wide --show-labels`.
      - Correct the {field} of {object}, make it a preference, or add a node.
  - id: placement-anti-affinity
    when: {kind: scheduling.anti-affinity}
    weight: 0.95
    summary: >-
      {component} is Pending: its required pod anti-affinity avoids pods with {observed}, and every node that it
      may use has one: {expected}.
    next: *neighbours
  - id: placement-spread
    when: {kind: scheduling.spread}
    weight: 0.95
    summary: "{component} is Pending: its topology spread constraint ({observed}) cannot be met on {expected}."
    next: *labels
  - id: placement-volume
    when: {kind: scheduling.volume-zone}
    weight: 0.95
    summary: "{component} is Pending: the node affinity of its volume {field} ({observed}) rules out {expected}."
    next:
      - Read it with `kubectl describe persistentvolume {field}`.
      - Provide a node where the volume is, or move the data.
  - id: placement-node-name
    when: {kind: scheduling.node-name}
    weight: 0.95
    summary: "{component} is pinned by nodeName to {observed}, which is not a node (there are {expected})."
    next: Check with `kubectl get nodes`, then remove or correct nodeName in {object}.
  - id: unknown-scheduler
    when: {kind: scheduling.scheduler}
    weight: 0.9
    summary: "{component} is Pending: its schedulerName is {observed}, and no such scheduler has taken up the pod."
    next: Look for that scheduler with `kubectl get pods -A`. Start it, or remove schedulerName from {object}.
  - id: gated
    when: {kind: scheduling.gate}
    weight: 0.9
    summary: "{component} is held back by a scheduling gate ({observed})."
    next: Read the gates with `kubectl get {pod} -n {namespace} -o yaml`, and check the controller that lifts them.
  - id: as-reported
    when: {kind: scheduling.reported}
    weight: 0.95
    summary: "{component} is Pending, since no node takes it: {observed}."
    next: Read the whole message with `kubectl describe {pod} -n {namespace}`.
