format: 1
calls:
  - {capability: kubernetes.state, required: true}
  - {capability: logs.tail}
knowledge:
  - {section: Binding, checks: "claim-*"}
  - {section: Volumes that hold data, checks: "volume-*"}
  - {section: Mounts and files, checks: "mount-*"}
checks:
  - id: no-claim
    when: {kind: storage.claim-missing}
    weight: 0.95
    summary: "{component} is Pending: its PersistentVolumeClaim {observed} does not exist (there are: {expected})."
    next:
      - Look for the intended one with `kubectl get pvc -n {namespace}`.
      - Correct claimName in {object}, or create the claim.
  - id: volume-lost
    when: {kind: storage.lost}
    weight: 0.95
    summary: "{component} is Pending: its claim {claim} is {observed}, and cannot be used."
    next: &claim
      - Read its events with `kubectl describe pvc {claim} -n {namespace}`.
      - See the volumes with `kubectl get pv`.
  - id: claim-names-no-volume
    when: {kind: storage.no-volume}
    weight: 0.95
    summary: "Claim {claim} of {component} is Pending: its volumeName is {observed}, a volume that does not exist."
    next: *claim
  - id: claim-names-no-class
    when: {kind: storage.class-missing}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: its storage class {observed} does not exist (there are: {expected}), and
      no volume has it.
    next:
      - List the classes with `kubectl get storageclass`.
      - Create the claim again with one of them.
  - id: not-provisioned
    when: {kind: storage.provisioning}
    weight: 0.95
    summary: "Claim {claim} of {component} is Pending: provisioner {field} has not made its volume: {observed}"
    next:
      - Read its events with `kubectl describe pvc {claim} -n {namespace}`.
      - Check that the provisioner runs, and read its log.
  - id: claim-unbound
    when: {kind: storage.unbound}
    weight: 0.95
    summary: "Claim {claim} of {component} has no persistent volume to bind to: {observed}"
    next: *claim
  - id: claim-class
    when: {kind: storage.class}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: it asks for storage class {observed}, but volume {volume} has {expected}.
    next: &compare
      - Read the claim with `kubectl get pvc {claim} -n {namespace} -o yaml`.
      - Compare it with `kubectl get pv {volume} -o yaml`.
      - Add a volume that fits, or create the claim again with its {field} changed.
  - id: claim-selector
    when: {kind: storage.selector}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: its selector is {observed}, but volume {volume} has the labels
      {expected}.
    next: *compare
  - id: claim-capacity
    when: {kind: storage.capacity}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: it requests {observed}, but the capacity of volume {volume} is only
      {expected}.
    next: *compare
  - id: claim-access-mode
    when: {kind: storage.access-mode}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: it asks for access mode {observed}, but volume {volume} offers
      {expected}.
    next: *compare
  - id: claim-volume-mode
    when: {kind: storage.volume-mode}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: it asks for volume mode {observed}, but volume {volume} is {expected}.
    next: *compare
  - id: volume-taken
    when: {kind: storage.taken}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: the volume that would fit, {volume}, is already bound to {expected}.
    next:
      - See who holds it with `kubectl describe pv {volume}`.
      - Add a volume for this claim.
  - id: volume-released
    when: {kind: storage.released}
    weight: 0.95
    summary: >-
      Claim {claim} of {component} is Pending: the volume that would fit, {volume}, is {expected} and still reserved by
      that claimRef.
    next:
      - Read it with `kubectl describe pv {volume}`.
      - If its data is meant for this claim, remove its claimRef. Otherwise add a volume.
  - id: mount-attach
    when: {kind: storage.attach}
    weight: 0.95
    summary: "{component} cannot start, since its volume cannot be attached: {observed}"
    next: See which node holds it with `kubectl get volumeattachments`.
  - id: mount-fails
    when: {kind: storage.mount}
    weight: 0.93
    summary: "{component} cannot start, since a volume cannot be mounted: {observed}"
    next: Read its volumes and events with `kubectl describe {pod} -n {namespace}`.
  - id: mount-permission
    when: {kind: storage.permission}
    weight: 1.0
    summary: "{component} lacks permission on volume {volume}, mounted at {field} ({expected}): {observed}"
    next:
      - Read its securityContext with `kubectl get {object} -n {namespace} -o yaml`.
      - If the container stays up, see who owns the files with `kubectl exec {pod} -n {namespace} -- ls -ldn {field}`.
      - Set runAsUser or fsGroup to match, or change the owner of the files.
  - id: mount-read-only
    when: {kind: storage.read-only}
    weight: 1.0
    summary: "{component} has no permission to write, since {expected}: {observed}"
    next:
      - Read its mounts with `kubectl get {object} -n {namespace} -o yaml`.
      - Mount a writable volume at that path.
  - id: disk-full
    when: {kind: storage.full}
    weight: 1.0
    summary: "{component} has run out of disk space: {observed}"
    next:
      - If the container stays up, see which file system is full with `kubectl exec {pod} -n {namespace} -- df -h`.
      - Expand the volume, or free some space.
