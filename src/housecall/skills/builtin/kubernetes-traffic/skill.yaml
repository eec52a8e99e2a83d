format: 1
calls:
  - {capability: kubernetes.state, required: true}
  - {capability: logs.tail}
knowledge:
  - {section: Services, checks: "service-*"}
  - {section: Routes, checks: route-misdirected}
  - {section: Policies, checks: blocked-by-policy}
checks:
  - id: service-selector
    when: {kind: service.selector}
    weight: 0.95
    summary: "The selector of Service {service} is {observed}, but pods of {component} have {expected}, so {effect}."
    next:
      - Compare with `kubectl get pods -n {namespace} --show-labels`.
      - Correct the selector of Service {service}.
  - id: service-target
    when: {kind: service.target}
    weight: 0.95
    summary: >-
      Service {service} forwards port {port} to targetPort {observed}, but {component} serves on {expected}.
    next: &correct
      - Read it with `kubectl describe service {service} -n {namespace}`.
      - Correct the {field} of Service {service}.
  - id: service-protocol
    when: {kind: service.protocol}
    weight: 0.95
    summary: "Service {service} has the protocol {observed} on port {port}, but {component} serves {expected}."
    next: *correct
  - id: service-port
    when: {kind: service.port}
    weight: 0.95
    summary: "Service {service} exposes port {observed}, but its callers ({callers}) use port {expected}."
    next: *correct
  - id: service-loopback
    when: {kind: service.loopback}
    weight: 0.9
    summary: "{component} listens on port {observed} of loopback only, so calls from other pods are refused."
    next: Set the listen address of {component} to {expected}, in its variables, flags or configuration.
  - id: service-alias
    when: {kind: service.alias}
    weight: 0.95
    summary: "Service {service} is an ExternalName for {observed}, so its traffic does not reach {component}."
    next: *correct
  - id: service-absent
    when: {kind: service.absent}
    weight: 0.95
    summary: "Service {service} is missing from {namespace}, so callers cannot resolve or reach {component}."
    next: Confirm with `kubectl get services -n {namespace}`, then apply its manifest.
  - id: service-without-endpoints
    when: {kind: service.endpoints}
    weight: 0.9
    summary: "Service {service} has no endpoints, though pod {expected} is ready and matches it."
    next: Check again with `kubectl get endpoints {service} -n {namespace}`, then check kube-controller-manager.
  - id: route-without-backend
    when: {kind: route.backend}
    weight: 0.95
    summary: "{object} routes {field} to Service {observed}, which does not exist."
    next: &ingress
      - Compare `kubectl describe {object} -n {namespace}` with `kubectl get services -n {namespace}`.
      - Correct the backend in {object}.
  - id: route-port
    when: {kind: route.port}
    weight: 0.95
    summary: "{object} routes {field} to port {observed} of Service {service}, which has only {expected}."
    next: *ingress
  - id: route-certificate
    when: {kind: route.certificate}
    weight: 0.95
    lead: true
    summary: "The TLS certificate of {object} is missing: Secret {observed} does not exist."
    next: Look for it with `kubectl get secrets -n {namespace}`, and check whatever issues it.
  - id: route-misdirected
    when: {kind: route.misdirected}
    weight: 0.95
    summary: "{component} routes {field} to {observed} instead of {expected}, which gets no traffic from it ({holder})."
    next:
      - Read that route with `kubectl get {table} -n {namespace} -o yaml`.
      - If it is a mistake, point it at {expected} and have {component} reload it.
  - id: blocked-by-policy
    when: {kind: network.policy}
    weight: 0.93
    summary: "NetworkPolicy {policy} blocks the {field} traffic of {component} {observed}."
    next:
      - Read the rules with `kubectl describe networkpolicies -n {namespace}`.
      - Add an {field} rule that allows traffic {observed}.
