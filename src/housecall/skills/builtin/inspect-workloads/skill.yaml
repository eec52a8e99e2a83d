format: 1
match: {scenes: [inspect]}
calls:
  - {capability: metrics.series, parameters: {before: 15d, by: namespace}}
  # What the usual conventions leave out. These are patterns, since a missing exact name is taken for a mistake.
  - capability: metrics.series
    parameters:
      before: 3d
      metrics:
        - probe_success*
        - kube_deployment_spec_replicas*
        - kube_deployment_status_replicas_available*
        - kube_statefulset_replicas*
  - {capability: kubernetes.state}
knowledge:
  - {section: Dead targets, checks: [target-down, silent]}
  - {section: Single replicas, checks: single-replica}
checks:
  - id: target-down
    when: {kind: risk.target, details: {state: down}}
    weight: 1
    summary: "Scrape targets of {component} are down, for {period} now: {observed}."
    next: Read the scrape's error on the targets page. If the target was retired, remove it from the configuration.
  - id: probe-failing
    when: {kind: risk.target, details: {state: failing}}
    weight: 1
    summary: "The probe {subject} of {component} has been failing for {period}."
    next: Try {subject} yourself, from where the prober runs.
  - id: silent
    when: {kind: risk.target, details: {state: silent}}
    weight: 1
    summary: "{component} has reported no metric for {period}, while other services still do."
    next: Check that {component} runs and is still discovered. If it was retired, dismiss this.
  - id: restart-loop
    when: {kind: risk.restarts}
    weight: 1
    summary: "{component} keeps restarting: {observed} times in {period}."
    next: "Find out why: `housecall diagnose --service {component}`"
  - id: single-replica
    when: {kind: risk.replicas, details: {state: single}}
    weight: 1
    summary: "{component} runs a single replica, so one restart or node drain takes it down."
    next: Run two replicas of {component}, on different nodes.
  - id: last-replica
    when: {kind: risk.replicas, details: {state: degraded}}
    weight: 1
    summary: "{component} has {observed} of its {expected} replicas ready."
    next: "Find out why: `housecall diagnose --service {component}`"
