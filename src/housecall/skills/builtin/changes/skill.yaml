format: 1
calls:
  - {capability: changes.recent, required: true}
knowledge:
  - {section: Roll back first, checks: "bad-change*"}
checks:
  - id: bad-change
    when: {kind: change.recent, min_strength: 0.3}
    also:
      - kind: [metric.latency, metric.errors, metric.cpu, metric.throttling, metric.memory, metric.down, metric.restarts]
        min_strength: 0.3
    weight: 0.95
    summary: >-
      {component} had a {field} ({observed}) {when}: {also.field} went from {also.expected} to {also.observed}.
    next: &roll-back
      - Roll back the {field} of {component} ({observed}) if it is live, and see whether it recovers.
  - id: bad-change-silent
    when: {kind: change.recent, min_strength: 0.3}
    also:
      - {kind: metric.vanished, min_strength: 0.3}
    weight: 1.0
    summary: "{component} had a {field} ({observed}) {when}, and has {also.observed}."
    next: *roll-back
  - id: bad-change-in-requests
    when: {kind: change.recent, min_strength: 0.3}
    also:
      - {kind: [trace.self_time, trace.calls], min_strength: 0.3}
    weight: 0.95
    summary: >-
      {component} had a {field} ({observed}) {when}: in its spans, {also.field} went from
      {also.expected} to {also.observed}.
    next: *roll-back
  - id: bad-change-fails-requests
    when: {kind: change.recent, min_strength: 0.3}
    also:
      - {kind: trace.errors, min_strength: 0.3}
    weight: 0.95
    summary: >-
      {component} had a {field} ({observed}) {when}: {also.observed} of {also.field} now fail, against
      {also.expected} before.
    next: *roll-back
  - id: bad-change-in-logs
    when: {kind: change.recent, min_strength: 0.3}
    also:
      - {kind: [log.new, log.surge, log.relayed], details: {severity: error}, min_strength: 0.3}
    weight: 1.0  # first, since the line usually says what is wrong with the change
    summary: "{component} had a {field} ({observed}) {when}, and now logs: {also.line}"
    next: *roll-back
  - id: recent-change
    when: {kind: change.recent}
    weight: 0.2
    lead: true
    summary: "{component} had a {field} ({observed}) {when}, which may be a coincidence."
    next: Read what the {field} of {component} changed.
