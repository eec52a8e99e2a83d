format: 1
match:
  services: [web, checkout]
calls:
  - capability: metrics.series
    parameters: {services: checkout, metrics: "db_pool_*", before: 2h}
    required: true
knowledge:
  - {section: Pool exhausted, checks: pool-exhausted}
checks:
  - id: pool-exhausted
    when: {kind: metric.saturation, field: db_pool_waiting, min_strength: 0.3}
    weight: 0.95
    summary: "{component} has run out of database connections: {observed} requests wait, against {expected} as a rule."
    next: "List the sessions: `psql -c 'select * from pg_stat_activity' -U {component}`"
