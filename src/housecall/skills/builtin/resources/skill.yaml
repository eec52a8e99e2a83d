format: 1
calls:
  - {capability: metrics.series, required: true}
  - {capability: topology.edges}
  - {capability: kubernetes.state}
knowledge:
  - {section: CPU, checks: "cpu*"}
  - {section: Memory, checks: "memory*"}
  - {section: Network, checks: [packet-loss, slow-node, slow-link]}
checks:
  - id: cpu
    when: {kind: metric.cpu}
    unless:
      - &more-traffic {kind: metric.traffic, details: {direction: rose}, min_strength: 0.4}
    weight: 0.9
    summary: "{component} uses more CPU: {field} {direction} from {expected} to {observed}."
    next:
      - Find the busy process or thread in {component}, with a profile if you can.
      - To buy time, give {component} more CPU or more replicas.
  - id: cpu-and-backlog
    when: {kind: metric.cpu, min_strength: 0.5}
    also:
      - {kind: metric.saturation, min_strength: 0.7}
    unless: [*more-traffic]
    weight: 0.9
    summary: >-
      {component} uses more CPU as things pile up in it: {field} rose from {expected} to {observed}, and
      {also.field} from {also.expected} to {also.observed}.
    next:
      - Find the busy process or thread in {component}, and what holds {also.field} up.
      - To buy time, give {component} more CPU or more replicas.
  - id: cpu-throttled
    when: {kind: metric.throttling}
    unless: [*more-traffic]
    weight: 0.85
    summary: "{component} is hitting its CPU limit: {field} rose from {expected} to {observed}."
    next:
      - Find the busy process or thread in {component}, with a profile if you can.
      - To buy time, raise the CPU limit of {component}.
  - id: cpu-with-traffic
    when: {kind: [metric.cpu, metric.throttling]}
    also: [*more-traffic]
    weight: 0.5
    summary: >-
      {component} uses more CPU as it gets more traffic: {field} rose from {expected} to {observed}, and
      {also.field} from {also.expected} to {also.observed}.
    next: Check whether the traffic is wanted. If it is, give {component} more CPU or more replicas.
  - id: memory-leak
    when: {kind: metric.memory, details: {shape: climbing}}
    weight: 0.9
    summary: "Memory use of {component} keeps climbing, as in a leak: {field} {direction} from {expected} to {observed}."
    next:
      - Take a heap dump of {component}, then restart it to buy time.
      - Check what changed in {component} before the climb began.
  - id: memory
    when: {kind: metric.memory, details: {shape: step}}
    weight: 0.8
    summary: "{component} uses more memory: {field} {direction} from {expected} to {observed}."
    next: Compare the memory use of {component} with its limit, and find what holds it.
  - id: memory-and-cpu
    when: {kind: metric.memory, details: {shape: step}, min_strength: 0.5}
    also:
      - &more-cpu {kind: metric.cpu, min_strength: 0.4}
    weight: 0.9
    summary: >-
      {component} uses more memory, and more CPU with it: {field} {direction} from {expected} to {observed}, and
      {also.field} rose from {also.expected} to {also.observed}.
    next: Find the process or request in {component} that holds the memory, and compare its use with the limit.
  - id: disk-io-and-cpu
    when: {kind: metric.disk_io, min_strength: 0.5}
    also: [*more-cpu]
    weight: 0.9
    summary: >-
      {component} uses its disk harder, and more CPU with it: {field} rose from {expected} to {observed}, and
      {also.field} from {also.expected} to {also.observed}.
    next: Find the process in {component} that reads or writes so much.
  - id: disk
    when: {kind: metric.disk}
    weight: 0.8
    summary: "The disk of {component} is filling: {field} {direction} from {expected} to {observed}."
    next: Find what is growing on the disk of {component}; free space or enlarge the volume.
  - id: disk-io
    when: {kind: metric.disk_io}
    weight: 0.7
    summary: "{component} uses its disk harder: {field} rose from {expected} to {observed}."
    next: Find the process in {component} that reads or writes so much.
  - id: packet-loss
    when: {kind: metric.packet_loss}
    weight: 0.85
    summary: "{component} is losing network packets: {field} rose from {expected} to {observed}."
    next: Check the interface counters and links of {component}, and measure loss to it from a neighbour.
  - id: slow-node
    when: {kind: metric.node_latency}
    weight: 0.9
    summary: >-
      {observed} unrelated workloads on {component} slowed together ({workloads}), against {expected} elsewhere,
      which points at the node or its network.
    next:
      - Compare round-trip times to {component} with those to other nodes.
      - Move one workload off {component}, and see whether it recovers.
  - id: slow-link
    when: {kind: metric.link_latency}
    weight: 0.85
    summary: >-
      Traffic both into and out of {component} is slow, which points at its network: {field} rose from {expected}
      to {observed}, and only a part of the requests to {callees} slowed with it.
    next:
      - Compare round-trip times to {component} with those to its neighbours.
      - Replace one instance of {component}, and see whether the new one is quick.
  - id: setting-changed
    when: {kind: metric.setting}
    also:
      - {role: symptom, min_strength: 0.3}
    weight: 0.85
    summary: "A setting of {component} changed as its trouble began: {field} {direction} from {expected} to {observed}."
    next: Find who changed {field} of {component}, and put it back.
