format: 1
calls:
  - {capability: kubernetes.state, required: true}
  - {capability: logs.tail}
knowledge:
  - {section: Images, checks: "image-*"}
  - {section: References, checks: "reference-*"}
checks:
  - id: image-not-found
    when: {kind: image.missing}
    weight: 0.95
    summary: "{component} cannot pull its image: {image} is not found in the registry."
    next: &reference
      - See the images of a Deployment's earlier revisions with `kubectl get replicasets -n {namespace} -o wide`.
      - Correct the image's name and tag in {object}, or push the image.
  - id: image-invalid
    when: {kind: image.invalid}
    weight: 0.95
    summary: "{component} cannot pull its image: {image} is an invalid image reference."
    next: *reference
  - id: image-private-or-absent
    when: {kind: image.denied}
    weight: 0.95
    summary: "{component} is denied image {image}: {registry} says that it does not exist, or needs credentials."
    next: Check the image's name first, then the imagePullSecrets in `kubectl get {pod} -n {namespace} -o yaml`.
  - id: image-credentials
    when: {kind: image.credentials}
    weight: 0.95
    summary: "{component} has no pull secret that {registry} accepts for image {image}: {observed}"
    next: &secret
      - Look for a pull secret with `kubectl get secrets -n {namespace}`.
      - Name a valid one under imagePullSecrets in {object}, or in its service account.
  - id: image-pull-secret
    when: {kind: image.pull-secret}
    weight: 0.95
    summary: "{component} cannot pull image {image}: its pull secret {observed} is missing in {namespace}."
    next: *secret
  - id: image-registry-dns
    when: {kind: image.dns}
    weight: 0.95
    summary: "{component} cannot pull image {image}: the DNS lookup of registry {registry} fails ({observed})."
    next:
      - Check the registry's name. On the node, try `getent hosts {host}`.
      - Correct the image in {object}, or the node's DNS.
  - id: image-registry-unreachable
    when: {kind: image.unreachable}
    weight: 0.95
    summary: "{component} cannot pull image {image}: the node cannot connect to registry {registry} ({observed})."
    next: Read the whole error with `kubectl describe {pod} -n {namespace}`, then check the registry from the node.
  - id: image-rate-limit
    when: {kind: image.rate-limit}
    weight: 0.95
    summary: "{component} cannot pull image {image}: it has hit the rate limit of {registry}."
    next: Pull with credentials or through a mirror, or wait for the limit to lapse.
  - id: image-platform
    when: {kind: image.platform}
    weight: 0.95
    summary: "{component} cannot use image {image}: it has no build for the node's architecture."
    next: Build the image for the architecture in `kubectl get nodes -L kubernetes.io/arch`.
  - id: image-never-pulled
    when: {kind: image.policy}
    weight: 0.95
    summary: "Image {image} of {component} is not on the node, and its imagePullPolicy is Never."
    next: Set imagePullPolicy to IfNotPresent in {object}, or load the image on the node.
  - id: image-pull-fails
    when: {kind: image.pull}
    weight: 0.95
    summary: "{component} cannot pull image {image}: {observed}"
    next: &describe Read the whole error with `kubectl describe {pod} -n {namespace}`.
  - id: reference-missing
    when: {kind: reference.missing}
    weight: 0.95
    summary: "{component} cannot start: {observed}, which its {field} refers to, is not found in {namespace}."
    next:
      - Look for the intended one with `kubectl get {type} -n {namespace}`.
      - Correct the name in {object}, or create {observed}.
  - id: reference-key
    when: {kind: reference.key}
    weight: 0.95
    summary: "{component} cannot start: its {field} needs the key {observed}, missing from {target} (keys: {expected})."
    next:
      - *describe
      - Correct the key in {object}, or add it to {target}.
  - id: reference-dropped
    when: {kind: reference.unused}
    weight: 0.945
    summary: >-
      {component} crashes, and is missing a reference to {field} {observed}, which ships with it: its environment gets
      none of those keys ({expected}).
    next: See what it uses with `kubectl describe {object} -n {namespace}`, and refer to that {field} with envFrom.
  - id: bad-command
    when: {kind: startup.command}
    weight: 0.95
    summary: "The command of container {field} in {component} cannot be run: {observed}"
    next:
      - Read its command and arguments with `kubectl describe {pod} -n {namespace}`.
      - Correct them in {object}, or go back to an image that has that program.
  - id: wrong-architecture
    when: {kind: startup.command, observed: "*exec format error*"}
    weight: 0.96
    summary: >-
      The command of container {field} in {component} cannot be run, most likely because its image is built for another
      architecture: {observed}
    next:
      - Compare the image's platform with `kubectl get nodes -L kubernetes.io/arch`.
      - "Use an image that is built for it. If the command is a script, check that its first line starts with #!."
  - id: security-context
    when: {kind: startup.security}
    weight: 0.95
    summary: "The securityContext of {component} keeps container {field} from starting: {observed}"
    next:
      - *describe
      - Set a numeric, non-root runAsUser in {object}, or use an image and profile that comply.
  - id: hook-fails
    when: {kind: startup.hook}
    weight: 0.95
    summary: "The postStart hook of {component} fails, which kills the container: {observed}"
    next: *describe
  - id: no-sandbox
    when: {kind: startup.sandbox}
    weight: 0.75
    summary: "The node cannot set up a sandbox for {component}: {observed}"
    next:
      - *describe
      - Check that node's network plugin in `kubectl get pods -n kube-system -o wide`.
  - id: not-created
    when: {kind: startup.error}
    weight: 0.95
    summary: "Container {field} of {component} cannot be created: {observed}"
    next: *describe
  - id: init-fails
    when: {kind: startup.init}
    weight: 0.75
    summary: "Init container {field} of {component} fails with {observed}, so the pod never starts: {line}"
    next: Read its log with `kubectl logs {pod} -n {namespace} -c {field}`.
