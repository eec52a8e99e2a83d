format: 1
calls:
  - {capability: kubernetes.state, required: true}
  - {capability: logs.tail}
knowledge:
  - {section: Wrong target, checks: "wrong-*"}
  - {section: Timing, checks: "too-*"}
checks:
  - id: wrong-port
    when: {kind: probe.port}
    weight: 0.95
    summary: >-
      The {probe} probe of {component} checks port {observed}, but the container serves on {expected}, so {effect}.
    next: &correct
      - &describe See the probe and its failures with `kubectl describe {pod} -n {namespace}`.
      - Correct {field} of container {container} in {object}.
  - id: undeclared-port
    when: {kind: probe.undeclared}
    weight: 0.7
    lead: true
    summary: >-
      The {probe} probe of {component} checks port {observed}, but its container declares only {expected}. No pod was
      recorded to show whether the probe fails.
    next:
      - See whether it fails with `kubectl get events -n {namespace} --field-selector reason=Unhealthy`.
      - If so, correct {field} of container {container} in {object}.
  - id: wrong-protocol
    when: {kind: probe.protocol}
    weight: 0.95
    summary: >-
      The {probe} probe of {component} uses the wrong protocol: it speaks {observed} to a server that speaks {expected},
      so {effect}.
    next:
      - *describe
      - In {object}, change {field} of container {container} to what that server speaks, or to a tcpSocket probe.
  - id: wrong-path
    when: {kind: probe.path}
    weight: 0.93
    summary: "The {probe} probe of {component} asks for the path {observed} and gets {expected}, so {effect}."
    next: *correct
  - id: wrong-command
    when: {kind: probe.command}
    weight: 0.93
    summary: "The {probe} probe of {component} cannot run its command ({observed}), so {effect}: {expected}"
    next: *correct
  - id: too-early
    when: {kind: probe.timing}
    weight: 0.88
    summary: >-
      The {probe} probe of {component} kills it before it has started: its timing ({observed}) allows only {expected}.
    next:
      - See how far it got with `kubectl logs {pod} -n {namespace} -c {container} --previous`.
      - Give container {container} of {object} a startupProbe, or a longer delay and a higher failureThreshold.
  - id: too-late
    when: {kind: probe.delay}
    weight: 0.95
    summary: "The {probe} probe of {component} has an initial delay of {observed}, and until then {effect}."
    next: *correct
  - id: too-slow
    when: {kind: probe.timeout}
    weight: 0.62
    summary: "The {probe} probe of {component} gets no answer within its timeout of {observed}, so {effect}."
    next:
      - See whether it is short of CPU with `kubectl top pods -n {namespace}`.
      - If it is only slow, raise {field} of container {container} in {object}.
  - id: probe-fails
    when: {kind: probe.failing}
    weight: 0.6
    summary: "The {probe} probe of {component} keeps failing, so {effect}: {observed}"
    next: Read its log with `kubectl logs {pod} -n {namespace} -c {container}`.
