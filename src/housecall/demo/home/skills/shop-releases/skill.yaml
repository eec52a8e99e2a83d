format: 1
match: {scenes: [gate]}
gate:
  warm_up: 2s
  min_duration: 10s
  min_requests: 40
  tolerances:
    - {signal: errors, absolute: 3%}
    - {signal: latency, absolute: 250ms}
    - {signal: cpu, ignore: true}
    - {signal: saturation, ignore: true}
