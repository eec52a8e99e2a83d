format: 1
match: {scenes: [gate], services: checkout}
calls:
  - capability: metrics.query
    parameters:
      name: orders_per_visit
      service: "{service}"
      promql: sum by (version) (rate(orders_total[2m])) / sum by (version) (rate(visits_total[2m]))
      after: 7d
    required: true
gate:
  warm_up: 3m
  min_duration: 15m
  min_requests: 2000
  require: [errors, latency]
  tolerances:
    - {part: "*/admin/*", ignore: true}
    - {signal: errors, part: "*/orders", relative: 0%, absolute: 0.1%}
    - {signal: latency, relative: 10%, absolute: 25ms, margin: 2, strict: true}
    - {signal: custom, metric: orders_per_visit, worse: lower, relative: 5%}
