format: 1
match: {scenes: [inspect]}
calls:
  - {capability: metrics.series, parameters: {before: 15d, by: namespace}}
  # What the usual conventions leave out. These are patterns, since a missing exact name is taken for a mistake.
  - capability: metrics.series
    parameters:
      before: 15d
      metrics:
        - node_filesystem_files*
        - kubelet_volume_stats_inodes*
        - process_open_fds*
        - process_max_fds*
        - go_goroutines*
        - kube_resourcequota*
  - capability: metrics.series
    parameters:
      before: 3d
      metrics:
        - probe_ssl_earliest_cert_expiry*
        - certmanager_certificate_expiration_timestamp_seconds*
        - x509_cert_not_after*
        - ssl_cert_not_after*
  - {capability: kubernetes.state}
knowledge:
  - {section: Disks, checks: "disk-*"}
  - {section: Leaks, checks: [leak, memory-filling]}
  - {section: Certificates, checks: "certificate-*"}
checks:
  - id: disk-filling
    when: {kind: risk.disk, details: {state: filling}}
    weight: 1
    summary: "The {subject} of {component} will be full {when}: {observed}, filling by {expected}."
    next: &disk
      - Find what is growing on the {subject} of {component}, and whether its rotation or clean-up still runs.
      - Free space, or enlarge the volume.
  - id: disk-full
    when: {kind: risk.disk, details: {state: full}}
    weight: 1
    summary: "The {subject} of {component} is nearly full: {observed}."
    next: *disk
  - id: disk-growing
    when: {kind: risk.disk, details: {state: growing}}
    weight: 1
    summary: "The {subject} of {component} has grown steadily from {expected} to {observed} {when}. Its size is not known."
    next: Check how much room the {subject} of {component} has left. With its size among the metrics, you get a forecast.
  - id: memory-filling
    when: {kind: risk.memory, details: {state: filling}}
    weight: 1
    summary: "{component} will run out of {subject} {when}: {observed}, growing by {expected}, as in a leak."
    next:
      - Take a heap dump of {component}, then restart it to buy time.
      - Check what changed in {component} before the climb began.
  - id: memory-full
    when: {kind: risk.memory, details: {state: full}}
    weight: 1
    summary: "{component} has almost no {subject} left: {observed}."
    next: Raise the memory limit of {component}, or find what holds the memory.
  - id: quota-filling
    when: {kind: risk.quota, details: {state: filling}}
    weight: 1
    summary: "{component} will run out of {subject} {when}: {observed}, filling by {expected}."
    next: &quota Find what uses up {subject} in {component}, or raise the limit.
  - id: quota-full
    when: {kind: risk.quota, details: {state: full}}
    weight: 1
    summary: "{component} is at or near its limit of {subject}: {observed}."
    next: *quota
  - id: leak
    when: {kind: risk.leak}
    weight: 1
    summary: "{component} may be leaking {resource}: {field} has grown steadily from {expected} to {observed} in {period}."
    next:
      - Take a profile of {component} now and another in an hour, and compare them.
      - Check what changed in {component} before the climb began.
  - id: certificate-expiring
    when: {kind: risk.certificate, details: {state: expiring}}
    weight: 1
    summary: "The {subject} of {component} expires {when}, on {observed}."
    next: &renew Renew it. If that should be automatic, find out why it has not happened.
  - id: certificate-expired
    when: {kind: risk.certificate, details: {state: expired}}
    weight: 1
    summary: "The {subject} of {component} expired {when}, on {observed}."
    next: *renew
