format: 1
calls:
  - {capability: logs.tail, required: true}
  - {capability: logs.lines}
  - {capability: traces.spans}
  - {capability: topology.edges}
knowledge:
  - {section: Broken sequence, checks: "sequence-*"}
checks:
  - id: sequence-fails
    when: {kind: log.sequence, details: {outcome: fails}}
    weight: 0.8
    summary: "{component} takes a new error path in {share} of cases after {field}: {line}"
    next: Read the code of {component} between {field} and {observed}, and check what changed in it.
  - id: sequence-stops
    when: {kind: log.sequence, details: {outcome: [stops, silent]}}
    weight: 0.8
    summary: >-
      {component} stops short in {share} of cases: nothing is logged after {field}, where {expected} used to
      follow, as with an exception or an early return.
    next: Read the code of {component} between {field} and {expected}, and check what changed in it.
  - id: sequence-branches
    when: {kind: log.sequence, details: {outcome: branch}}
    weight: 0.2
    summary: "{component} takes a new path in {share} of cases: after {field} comes {observed}, not {expected}."
    next: Check whether the input or the code of {component} changed.
  - id: new-error
    when: {kind: log.new, details: {severity: error}}
    weight: 0.65
    summary: "{component} logs a new error, {observed}: {line}"
    next: Read the first of these lines in {component}, with the lines around it.
  - id: error-surge
    when: {kind: log.surge, details: {severity: error}}
    weight: 0.6
    summary: "An error in {component} rose from {expected} to {observed}: {line}"
    next: Read the lines of {component} from where the rate rose.
  - id: warnings
    when: {kind: [log.new, log.surge], details: {severity: warn}}
    weight: 0.35
    summary: "A warning in {component} rose from {expected} to {observed}: {line}"
    next: Read the first of these lines in {component}, with the lines around it.
  - id: calls-fail
    when: {kind: log.relayed}
    weight: 0.4
    lead: true
    summary: "Calls that {component} makes are failing, {observed}: {line}"
    next: &look-below
      - Check the dependency that the line names, and the network between it and {component}.
  - id: hurt-by-its-calls
    when: {kind: [metric.errors, metric.latency, trace.errors, log.sequence], min_strength: 0.3}
    also:
      - {kind: log.relayed, details: {severity: error}, min_strength: 0.6}
    weight: 0.7
    lead: true
    summary: >-
      {component} is in trouble as its own calls fail, which points at a dependency or the network: {also.line}
    next: *look-below
  - id: unreachable
    when: {kind: log.named, details: {state: unreachable}}
    weight: 0.6
    summary: "{caller} cannot reach {component}, {observed}: {line}"
    next: Check that {component} is up, and that {caller} has its right address.
  - id: named
    when: {kind: log.named, details: {state: unknown}}
    weight: 0.4
    lead: true
    summary: "{caller} logs trouble that names {component}, {observed}: {line}"
    next: Check that {component} is up, and that {caller} can reach it.
  - id: gone
    when: {kind: log.gone, details: {severity: info}}
    weight: 0.2
    summary: "{component} no longer logs a line that came {expected}: {line}"
    next: Check whether {component} still gets this work, and still finishes it.
  - id: standing-error
    when: {kind: log.standing}
    weight: 0.3
    lead: true
    summary: "{component} logs this error ({observed} in all), though the data does not show it to be new: {line}"
    next: Add logs from before the trouble, with timestamps, to tell new errors from routine ones.
