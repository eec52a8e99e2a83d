format: 1
match: {scenes: [gate]}
calls:
  - capability: metrics.series  # also gives what its callers measure of it
    parameters: {services: "{service}", by: [version, route], after: 7d}
    required: true
  - {capability: logs.lines, parameters: {services: "{service}", after: 7d}}
  - {capability: changes.recent, parameters: {before: 10m, after: 7d}}
  - {capability: topology.edges}
gate:
  warm_up: 1m
  min_duration: 3m
  min_requests: 100
  tolerances:
    # Probes reach an instance that no user does, and must not pass for traffic.
    - {part: ["*/health", "*/healthz", "*/ready", "*/readyz", "*/livez", "*/metrics", "*/actuator/*"], ignore: true}
    - {signal: errors, relative: 25%, absolute: [0.5%, 1], margin: 4}
    - {signal: latency, relative: 20%, absolute: 10ms, margin: 4}
    - {signal: cpu, relative: 30%, absolute: [10%, 0.1cores], margin: 3}
    - {signal: memory, relative: 20%, absolute: [5%, 32MiB], margin: 3}
    - {signal: saturation, relative: 50%, absolute: [5%, 50ms, 2], margin: 4}
    - {signal: downtime, relative: 0%, absolute: 5%, margin: 4}
    - {signal: restarts, relative: 100%, absolute: 0.05/h}
    - {signal: logs, relative: 100%, absolute: 0.5/min}
    - {signal: custom, relative: 20%, margin: 3}
