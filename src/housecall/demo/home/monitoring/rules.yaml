# The shop's alerting rules, as teams really write them: one for each symptom, on every route of every service.
# Seconds stand for minutes. A canary is left to the gate.
groups:
  - name: shop
    rules:
      - alert: HighLatency
        expr: >-
          histogram_quantile(0.5, sum by (service, route, le)
          (rate(http_request_duration_seconds_bucket{track="stable"}[6s]))) > 1.25
        for: 2s
        labels: {severity: critical}
        annotations: {summary: "Half of {{ $labels.route }} on {{ $labels.service }} takes over 1.25 s"}
      - alert: HighErrorRate
        expr: >-
          sum by (service, route) (rate(http_requests_total{track="stable", status=~"5.."}[6s]))
          / sum by (service, route) (rate(http_requests_total{track="stable"}[6s])) > 0.1
          and on (service) sum by (service) (increase(http_requests_total{track="stable", status=~"5.."}[6s])) > 3
        for: 2s
        labels: {severity: critical}
        annotations: {summary: "More than 10% of {{ $labels.route }} on {{ $labels.service }} fails"}
      - alert: SlowCalls
        expr: >-
          histogram_quantile(0.5, sum by (service, callee, le)
          (rate(http_client_request_duration_seconds_bucket{track="stable"}[6s]))) > 1.25
        for: 2s
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} waits over 1.25 s for {{ $labels.callee }}"}
      - alert: CallTimeouts
        expr: sum by (service, callee) (increase(http_client_requests_total{track="stable", status="timeout"}[6s])) > 2
        for: 2s
        labels: {severity: warning}
        annotations: {summary: "Calls from {{ $labels.service }} to {{ $labels.callee }} time out"}
      - alert: QueueBacklog
        expr: sum by (service) (avg_over_time(http_queue_depth{track="stable"}[4s])) > 6
        for: 2s
        labels: {severity: warning}
        annotations: {summary: "Requests queue up in {{ $labels.service }}"}
      - alert: WorkersSaturated
        expr: >-
          sum by (service) (rate(shop_busy_worker_seconds_total{track="stable"}[6s]))
          / sum by (service) (rate(shop_ready_worker_seconds_total{track="stable"}[6s])) > 0.97
        for: 2s
        labels: {severity: warning}
        annotations: {summary: "Every worker of {{ $labels.service }} is busy"}
      - alert: HighCpu
        expr: sum by (service) (rate(process_cpu_seconds_total[6s])) > 0.25
        for: 2s
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} uses more than a quarter of a core"}
      - alert: HighMemory
        expr: max by (service) (process_resident_memory_bytes) > 64 * 1024 * 1024
        for: 2s
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} holds more than 64 MiB"}
