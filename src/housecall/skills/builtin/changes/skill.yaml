format: 1
calls:
  - {capability: changes.recent, required: true}
knowledge:
  - {section: Roll back first, checks: "bad-change*"}
checks:
  - id: bad-change
    when: {kind: change.recent}
    also:
      - kind: [metric.latency, metric.errors, metric.cpu, metric.throttling, metric.memory, metric.down, metric.restarts, metric.vanished]
        min_strength: 0.3
    weight: 1.0
    summary: >-
      {component} had a {field} ({observed}) {when}: {also.field} went from {also.expected} to {also.observed}.
    next: &roll-back
      - Roll back the {field} of {component} ({observed}), and see whether it recovers.
  - id: bad-change-in-requests
    when: {kind: change.recent}
    also:
      - {kind: [trace.self_time, trace.errors, trace.calls], min_strength: 0.3}
    weight: 0.95
    summary: >-
      {component} had a {field} ({observed}) {when}: in its spans, {also.field} went from
      {also.expected} to {also.observed}.
    next: *roll-back
  - id: bad-change-in-logs
    when: {kind: change.recent}
    also:
      - {kind: [log.new, log.surge], details: {severity: error}, min_strength: 0.3}
    weight: 0.9
    summary: "{component} had a {field} ({observed}) {when}, and now logs: {also.line}"
    next: *roll-back
  - id: recent-change
    when: {kind: change.recent}
    weight: 0.2
    summary: "{component} had a {field} ({observed}) {when}, which may be a coincidence."
    next: Read what the {field} of {component} changed.
