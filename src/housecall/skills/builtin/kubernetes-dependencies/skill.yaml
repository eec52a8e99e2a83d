format: 1
calls:
  - {capability: kubernetes.state, required: true}
  - {capability: logs.tail}
knowledge:
  - {section: Addresses, checks: "address-*"}
  - {section: DNS, checks: "dns-*"}
  - {section: Databases, checks: "database-*"}
checks:
  - id: address-host
    when: {kind: address.host}
    weight: 0.95
    summary: >-
      {component} calls the address {observed} ({holder} {field}), but no Service has that host name; {expected}.
    next: &correct
      - Compare with `kubectl get services -n {namespace}`.
      - Correct the {holder} {field}, and restart {object}.
  - id: address-dormant
    when: {kind: address.dormant}
    weight: 0.95
    lead: true
    summary: >-
      {component} is set to call {observed} ({holder} {field}), and no Service has that host name. That is often an
      optional feature that was never deployed.
    next: Before you change it, look for failed calls to it with `kubectl logs {pod} -n {namespace} --tail=100`.
  - id: address-port
    when: {kind: address.port}
    weight: 0.95
    summary: "{component} calls the address {observed} ({holder} {field}), but {expected}."
    next: *correct
  - id: address-target
    when: {kind: address.target}
    weight: 0.95
    summary: "{component} calls the address {observed} ({holder} {field}), where its name suggests Service {expected}."
    next: *correct
  - id: dns-settings
    when: {kind: dns.config}
    weight: 0.96
    summary: "{component} cannot resolve Service names, since {observed} bypasses the cluster's DNS: {line}"
    next: &settings
      - Read its DNS settings with `kubectl get {object} -n {namespace} -o yaml`.
      - Remove or correct its {field}.
  - id: dns-alias
    when: {kind: dns.alias}
    weight: 0.95
    summary: "The hostAliases of {component} resolve {observed}, and not to {expected}."
    next: *settings
  - id: dns-down
    when: {kind: dns.cluster}
    weight: 0.97
    summary: "The cluster's DNS is down: {component} is {observed}, so Service names do not resolve."
    next:
      - Read its state with `kubectl describe {pod} -n {namespace}`.
      - If its pods crash, read why with `kubectl logs -n {namespace} -l k8s-app=kube-dns --tail=50`.
  - id: dns-fails
    when: {kind: dns.failing}
    weight: 0.66
    summary: "{component} cannot resolve a name in DNS: {observed}"
    next: Try the look-up from the pod, and check the DNS pods with `kubectl get pods -n kube-system`.
  - id: database-login
    when: {kind: dependency.credentials}
    weight: 0.94
    summary: "{field} rejects the credentials of {clients}: {observed}"
    next:
      - See where the login comes from with `kubectl describe {object} -n {namespace}`.
      - Make the user and password agree with those that {field} has, and restart the clients.
  - id: database-privileges
    when: {kind: dependency.privileges}
    weight: 0.93
    summary: "The database user of {clients} lacks a permission in {field}: {observed}"
    next: Check the database's name in the client's settings, then that user's grants.
  - id: database-schema
    when: {kind: dependency.schema}
    weight: 0.9
    summary: "A database or table that {clients} needs is missing in {field}: {observed}"
    next: Check the database's name in the client's settings, then whether its migrations have run.
  - id: database-connections
    when: {kind: dependency.exhausted}
    weight: 0.96
    summary: "{field} has exhausted its connections, and turns away {clients}: {observed}"
    next:
      - On {field}, list the open connections by client, and compare their number with its limit.
      - Stop the client that hoards them, shrink the clients' pools, or raise the limit.
  - id: database-read-only
    when: {kind: dependency.read-only}
    weight: 0.93
    summary: "{field} is read-only, and refuses the writes of {clients}: {observed}"
    next: Find the primary, and send the writes to its Service. If they go there, find out why it turned read-only.
  - id: database-full
    when: {kind: dependency.full}
    weight: 0.95
    summary: "{field} cannot store more, and refuses the writes of {clients}: {observed}"
    next:
      - On {field}, compare what it holds with its own cap (such as maxmemory) and with its free disk space.
      - Raise whichever is reached, or remove data that it does not need.
  - id: database-locks
    when: {kind: dependency.locks}
    weight: 0.9
    summary: "Transactions of {clients} are blocked by locks in {field}: {observed}"
    next: On {field}, list the open transactions, oldest first.
  - id: database-unready
    when: {kind: dependency.unready}
    weight: 0.9
    summary: "{field} is not ready to serve, and turns away {clients}: {observed}"
    next: Read the log of {field}, to see whether it is recovering or has lost its peers.
  - id: database-stalled
    when: {kind: dependency.stalled}
    weight: 0.85
    summary: "The connection pools of {clients} are all exhausted, and {field} is the database they share: {observed}"
    next: On {field}, list the running queries and open transactions, oldest first.
  - id: pool-too-small
    when: {kind: dependency.pool-size}
    weight: 0.93
    summary: "The connection pool of {component} is exhausted, and {setting} keeps it very small: {observed}"
    next: Raise that setting in {object}, within the database's own limit on connections.
  - id: pool-used-up
    when: {kind: dependency.pool}
    weight: 0.62
    summary: "The connection pool of {component} is exhausted: {observed}"
    next: Look for slow queries and connections that are never returned before you enlarge the pool.
  - id: untrusted-certificate
    when: {kind: dependency.certificate}
    weight: 0.75
    summary: "{component} does not accept the TLS certificate of {field}: {observed}"
    next: Check that certificate's dates, names and issuer.
  - id: cannot-connect
    when: {kind: dependency.unreachable}
    weight: 0.59
    summary: "{component} cannot connect to {field}: {observed}"
    next: Check that what it calls is up, with `kubectl get endpoints -n {namespace}`.
