format: 1
calls:
  - {capability: metrics.series, required: true}
  - {capability: topology.edges}
knowledge:
  - {section: Slow, checks: "slow*"}
  - {section: Failing, checks: failing}
  - {section: Overloaded, checks: [overloaded, queueing]}
  - {section: Silent, checks: [silent, down]}
checks:
  - id: slow-waiting
    when: {kind: metric.latency, details: {cpu: steady}}
    weight: 0.7
    summary: >-
      {component} slowed: {field} rose from {expected} to {observed} with little or no rise in its CPU use, so it
      is likely waiting, on the network or on something unmeasured.
    next:
      - Open a slow trace of {component} to see what it waits for.
      - Compare round-trip times to {component} with those to its neighbours.
  - id: slow
    when: {kind: metric.latency, details: {cpu: [higher, unmeasured]}}
    weight: 0.7
    summary: "{component} slowed: {field} rose from {expected} to {observed}."
    next:
      - Open a slow trace of {component} to see where the time goes.
      - Check what changed in {component} and in what it calls.
  - id: slow-calls
    when: {kind: metric.call_latency}
    weight: 0.25
    summary: "The calls that {component} makes slowed: {field} rose from {expected} to {observed}."
    next: Split {field} by callee to see which of them is slow.
  - id: failing
    when: {kind: metric.errors}
    weight: 0.7
    summary: "{component} is failing requests: {field} {direction} from {expected} to {observed}."
    next:
      - Read the first errors that {component} logged after the onset.
      - Check what changed in {component} and in what it calls.
  - id: queueing
    when: {kind: metric.saturation}
    weight: 0.55
    summary: "Work is piling up in {component}: {field} {direction} from {expected} to {observed}."
    next: Check whether {component} gets more work than before, or finishes it more slowly.
  - id: overloaded
    when: {kind: [metric.saturation, metric.latency], min_strength: 0.5}
    also:
      - {kind: metric.traffic, details: {direction: rose}, min_strength: 0.4}
    weight: 1.0
    summary: >-
      {component} is overloaded: {also.field} rose from {also.expected} to {also.observed}, and {field} from
      {expected} to {observed}.
    next:
      - Find who sends {component} the extra traffic, and limit it if it is unwanted.
      - Otherwise add replicas or workers to {component}.
  - id: down
    when: {kind: metric.down}
    weight: 0.9
    summary: "{component} is down or not ready: {field} {direction} from {expected} to {observed}."
    next: Check whether the instances of {component} are running, and read their last lines.
  - id: restarting
    when: {kind: metric.restarts}
    weight: 0.75
    summary: "{component} is restarting: {field} rose from {expected} to {observed}."
    next: Read the last lines of the previous run of {component}, and its exit code.
  - id: silent
    when: {kind: metric.vanished}
    weight: 0.75
    summary: "{component} stopped reporting: it has {observed}, while other services go on."
    next: Check whether {component} is running, and whether it is still scraped.
  - id: traffic-rose
    when: {kind: metric.traffic, details: {direction: rose}}
    weight: 0.15
    summary: "{component} gets more traffic: {field} rose from {expected} to {observed}."
    next: Find who sends {component} the extra traffic.
  - id: traffic-fell
    when: {kind: metric.traffic, details: {direction: fell}}
    weight: 0.15
    summary: "{component} gets less traffic: {field} fell from {expected} to {observed}."
    next: Check whether the callers of {component} can still reach it.
  - id: traffic-stopped
    when: {kind: metric.traffic, observed: "0", min_strength: 0.7}
    weight: 0.35
    lead: true
    summary: "Traffic to {component} has stopped: {field} fell from {expected} to 0."
    next: Check whether the callers of {component} can still reach it.
  - id: standing
    when: {kind: metric.standing}
    weight: 0.26
    lead: true
    summary: "{field} of {component} is at {observed}, and has been since before the data begins."
    next: Check whether {field} of {component} is expected to be {observed}.
  - id: unusual
    when: {kind: metric.other}
    weight: 0.4
    summary: "{field} of {component} {direction} from {expected} to {observed}."
    next: Look up what {field} measures. A check in a Skill of your own can give it its due weight.
