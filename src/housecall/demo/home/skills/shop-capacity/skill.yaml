format: 1
match: {scenes: [inspect]}
calls:
  - capability: metrics.series
    parameters: {before: 15d, metrics: ["ledger_disk_*", "tls_certificate_expiry_*"]}
