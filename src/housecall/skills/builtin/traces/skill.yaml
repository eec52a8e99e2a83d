format: 1
calls:
  - {capability: traces.spans, required: true}
  - {capability: topology.edges}
knowledge:
  - {section: Own time, checks: own-time}
  - {section: Untraced call, checks: untraced-call}
  - {section: Gap, checks: gap}
checks:
  - id: own-time
    when: {kind: trace.self_time, details: {spent: working}}
    weight: 0.8
    summary: >-
      {component} is slow in itself: its own time in {field} rose from {expected} to {observed} in {share} of spans.
    next:
      - Profile {field} in {component}, and look for a lock or an untraced call.
      - Check what changed in {component}.
  - id: untraced-call
    when: {kind: trace.self_time, details: {spent: waiting}}
    weight: 0.8
    summary: "{component} waits for {callee}: {field} rose from {expected} to {observed} in {share} of calls."
    next:
      - Check the load, locks and slow requests of {callee}, and the network to it.
      - Check whether {component} changed what it asks, or ran out of connections.
  - id: gap
    when: {kind: trace.gap}
    weight: 0.8
    summary: >-
      Calls lose time at {component}, in the network or a queue outside any handler: on {field} the gap between
      caller and callee rose from {expected} to {observed} ({edges} of its edges rose).
    next:
      - Compare round-trip times to {component} with those to its neighbours.
      - Check the accept queue, worker pool and proxy of {component}.
  - id: errors-start
    when: {kind: trace.errors}
    unless:
      - &flood {kind: metric.traffic, details: {direction: rose}, min_strength: 0.7}
    weight: 0.85
    summary: "Errors start in {component}: {observed} of {field} fail with nothing failing below, against {expected} before."
    next:
      - Read the first errors that {component} logged after the onset.
      - Check what changed in {component}.
  - id: errors-start-under-load
    when: {kind: trace.errors}
    also: [*flood]
    weight: 0.95
    summary: >-
      {component} looks overloaded: {also.field} rose from {also.expected} to {also.observed}, and {observed} of {field}
      fail with nothing failing below.
    next:
      - Find who sends {component} the extra traffic. If it is only retries, read the first errors that it logged.
      - Limit the traffic, or add replicas or workers to {component}.
  - id: unanswered
    when: {kind: trace.unanswered}
    weight: 0.75
    summary: "{component} does not answer: {observed} of calls on {field} fail with no span from it, against {expected} before."
    next: Check that {component} is up, reachable, and not refusing work.
  - id: more-calls
    when: {kind: trace.calls, details: {direction: rose}}
    weight: 0.45
    summary: "{component} calls {field} far more: {observed} times a request, against {expected} before."
    next: Look in {component} for retries, a cache that stopped working, or a call inside a loop.
  - id: fewer-calls
    when: {kind: trace.calls, details: {direction: fell}}
    weight: 0.25
    summary: "{component} calls {field} far less: {observed} times a request, against {expected} before."
    next: Check whether {component} fails or returns before it makes this call.
  - id: always-failing
    when: {kind: trace.standing}
    weight: 0.26
    lead: true
    summary: "{observed} of {field} in {component} fail, and {expected} did before."
    next: Check whether {field} in {component} is expected to fail. If not, add spans from before it began.
