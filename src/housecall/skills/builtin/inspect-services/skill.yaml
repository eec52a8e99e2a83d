format: 1
match: {scenes: [inspect]}
calls:
  - {capability: metrics.series, parameters: {before: 15d, by: namespace}}
  - {capability: logs.lines, parameters: {before: 1d}}
objectives:
  - {availability: 99.5}
knowledge:
  - {section: Error budgets, checks: budget}
  - {section: Drift, checks: "*-drift"}
checks:
  - id: budget
    when: {kind: risk.budget}
    weight: 1
    summary: >-
      {component} burns its error budget at {burn} times the pace that {expected} allows: {observed} of requests failed
      in the last {period}. At this pace 30 days' budget lasts {lasts}{caveat}.
    next: "Find the cause: `housecall diagnose --service {component}`"
  - id: latency-drift
    when: {kind: risk.latency, details: {shape: steady}}
    weight: 1
    summary: "{component} is slowly getting slower: {field} has risen {growth} in {period}, from {expected} to {observed}."
    next: Compare a slow request to {component} with one from before the drift, and see which step has grown.
  - id: error-drift
    when: {kind: risk.errors, details: {shape: steady}}
    weight: 1
    summary: "Errors of {component} are creeping up: from {expected} to {observed} in {period}, by {field}."
    next: Break the errors of {component} down by route and caller, and see which part is growing.
  - id: stepped-up
    when: {kind: [risk.latency, risk.errors], details: {shape: step}}
    weight: 1
    summary: "{component} has been worse for about {period}: {observed} against {expected} before, by {field}."
    next: Check what was released or changed in {component} about {period} ago.
  - id: new-error
    when: {kind: risk.log}
    weight: 1
    summary: "{component} has begun to log an error ({observed}): {line}"
    next: Check what changed in {component} when this error first appeared.
  - id: anomaly
    when: {kind: risk.anomaly}
    weight: 1
    summary: "{component} is outside its usual range: {field} {direction} to {observed}, against {expected} for {against}."
    next: "If nothing that you know of explains it: `housecall diagnose --service {component} --since 6h`"
