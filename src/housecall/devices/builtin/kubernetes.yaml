# Every reading can be made by the API or by kubectl. `rollout` and `pods` are read last, so that they are never
# about the workload as it was before the change.
format: 1
actions:
  kubernetes.revisions:
    description: Look up a workload's current revision, and the one before it
    parameters: &parameters
      namespace: name
      name: name
      kind: {type: name, choices: [deployment, statefulset, daemonset], default: deployment}
    target: "{namespace}/{kind}/{name}"
    change: Look up the revisions of {kind} {namespace}/{name}
    state:
      revision:
        - kubernetes.history: {<<: &workload {kind: "{kind}", namespace: "{namespace}", name: "{name}"}, pick: revision}
        - kubectl.history: {<<: *workload, pick: revision}
      previous:
        - kubernetes.history: {<<: *workload, pick: previous}
        - kubectl.history: {<<: *workload, pick: previous}
      images:
        - kubernetes.history: {<<: *workload, pick: images}
        - kubectl.history: {<<: *workload, pick: images}
    outputs: {revision: "{state.revision}", previous: "{state.previous}", images: "{state.images}"}

  kubernetes.rollback:
    description: Roll a Deployment, StatefulSet or DaemonSet back to an earlier revision
    parameters:
      <<: *parameters
      revision: {type: integer, minimum: 1, description: "The one to go to, as `kubectl rollout history` numbers it"}
    target: "{namespace}/{kind}/{name}"
    change: >-
      Roll {kind} {namespace}/{name} from revision {before.revision} ({before.images})
      to revision {revision} ({before.wanted_images})
    state:
      revision:
        - kubernetes.history: {<<: &history {<<: *workload, revision: "{revision}"}, pick: revision}
        - kubectl.history: {<<: *history, pick: revision}
      revisions:
        - kubernetes.history: {<<: *history, pick: revisions}
        - kubectl.history: {<<: *history, pick: revisions}
      images:
        - kubernetes.history: {<<: *history, pick: images}
        - kubectl.history: {<<: *history, pick: images}
      template:
        - kubernetes.history: {<<: *history, pick: template}
        - kubectl.history: {<<: *history, pick: template}
      wanted:
        - kubernetes.history: {<<: *history, pick: wanted}
        - kubectl.history: {<<: *history, pick: wanted}
      wanted_images:
        - kubernetes.history: {<<: *history, pick: wanted_images}
        - kubectl.history: {<<: *history, pick: wanted_images}
      paused:
        - kubernetes.history: {<<: *history, pick: paused}
        - kubectl.history: {<<: *history, pick: paused}
      updates:
        - kubernetes.history: {<<: *history, pick: updates}
        - kubectl.history: {<<: *history, pick: updates}
      rollout:
        - kubernetes.history: {<<: *history, pick: rollout}
        - kubectl.history: {<<: *history, pick: rollout}
    precondition:
      - &not-paused
        value: "{state.paused}"
        is: false
        otherwise: "Someone has paused {kind} {namespace}/{name}, so no pod would be replaced"
      - value: "{state.wanted}"
        is_not: none
        otherwise: "{kind} {namespace}/{name} has no revision {revision}; it has {state.revisions}"
      - value: "{state.revision}"
        at_least: 1
        otherwise: "The controller has not yet numbered what {kind} {namespace}/{name} runs, so there is no way back"
      - value: "{state.updates}"
        is_not: on delete
        otherwise: "{kind} {namespace}/{name} replaces a pod only when it is deleted"
    postcondition:
      # By template, since the revision takes a new number once it is rolled back to.
      - {value: "{state.template}", is: "{before.wanted}", otherwise: "It does not run revision {revision}"}
      - &rolled-out
        value: "{state.rollout}"
        is: complete
        otherwise: "The rollout is not complete: some pods are old, or not ready"
    strategies:
      api:
        - kubernetes.roll_back: *history
      cli:
        - kubectl.roll_back: *history
    undo: {kubernetes.rollback: {<<: *workload, revision: "{before.revision}"}}
    outputs: {previous: "{before.revision}", images: "{state.images}"}
    repeatable: true
    settle: 5m

  kubernetes.restart:
    description: Replace every pod of a Deployment, StatefulSet or DaemonSet, by a rolling restart
    parameters: *parameters
    target: "{namespace}/{kind}/{name}"
    change: Restart every pod of {kind} {namespace}/{name}
    state:
      restarted_at:
        - kubernetes.workload: {<<: *workload, pick: restarted_at}
        - kubectl.workload: {<<: *workload, pick: restarted_at}
      paused:
        - kubernetes.workload: {<<: *workload, pick: paused}
        - kubectl.workload: {<<: *workload, pick: paused}
      updates:
        - kubernetes.workload: {<<: *workload, pick: updates}
        - kubectl.workload: {<<: *workload, pick: updates}
      rollout:
        - kubernetes.workload: {<<: *workload, pick: rollout}
        - kubectl.workload: {<<: *workload, pick: rollout}
    precondition:
      - *not-paused
      - value: "{state.updates}"
        is: automatic
        otherwise: "{kind} {namespace}/{name} is updated {state.updates}, so a restart would leave pods out"
    postcondition:
      - {value: "{state.restarted_at}", is_not: "{before.restarted_at}", otherwise: No restart has begun}
      - *rolled-out
    strategies:
      api:
        - kubernetes.restart: *workload
      cli:
        - kubectl.restart: *workload
    settle: 5m

  kubernetes.scale:
    description: Scale a Deployment or StatefulSet to a number of replicas
    parameters:
      <<: *parameters
      kind: {type: name, choices: [deployment, statefulset], default: deployment}
      replicas: {type: integer, minimum: 0}
    target: "{namespace}/{kind}/{name}"
    change: Scale {kind} {namespace}/{name} from {before.replicas} to {replicas} replicas
    state:
      autoscaler:
        - kubernetes.autoscaler: {<<: *workload, pick: name}
        - kubectl.autoscaler: {<<: *workload, pick: name}
      replicas:
        - kubernetes.workload: {<<: *workload, pick: replicas}
        - kubectl.workload: {<<: *workload, pick: replicas}
      pods:
        - kubernetes.workload: {<<: *workload, pick: pods}
        - kubectl.workload: {<<: *workload, pick: pods}
    precondition:
      - value: "{state.autoscaler}"
        is: none
        otherwise: "{state.autoscaler} sets the replicas of {kind} {namespace}/{name}, and would set them back"
    postcondition:
      - {value: "{state.replicas}", is: "{replicas}"}
      - {value: "{state.pods}", is: ready, otherwise: "It does not have {replicas} ready pods"}
    strategies:
      api:
        - kubernetes.scale: {<<: *workload, replicas: "{replicas}", current: "{state.replicas}"}
      cli:
        - kubectl.scale: {<<: *workload, replicas: "{replicas}"}
    undo: {kubernetes.scale: {<<: *workload, replicas: "{before.replicas}"}}
    outputs: {previous: "{before.replicas}"}
    repeatable: true
    settle: 5m

  kubernetes.cordon:
    description: Cordon a node, so that it gets no new pods; those on it stay
    parameters: {name: name}
    target: node/{name}
    change: Cordon node {name}, so that it gets no new pods
    state:
      cordoned:
        - kubernetes.node: {name: "{name}", pick: cordoned}
        - kubectl.node: {name: "{name}", pick: cordoned}
    postcondition:
      - {value: "{state.cordoned}", is: true}
    strategies:
      api:
        - kubernetes.cordon: {name: "{name}", cordoned: true}
      cli:
        - kubectl.cordon: {name: "{name}", cordoned: true}
    undo: {kubernetes.uncordon: {name: "{name}"}}
    repeatable: true

  kubernetes.uncordon:
    description: Uncordon a node, so that it gets new pods again
    parameters: {name: name}
    target: node/{name}
    change: Uncordon node {name}, so that it gets new pods again
    state:
      cordoned:
        - kubernetes.node: {name: "{name}", pick: cordoned}
        - kubectl.node: {name: "{name}", pick: cordoned}
    postcondition:
      - {value: "{state.cordoned}", is: false}
    strategies:
      api:
        - kubernetes.cordon: {name: "{name}", cordoned: false}
      cli:
        - kubectl.cordon: {name: "{name}", cordoned: false}
    undo: {kubernetes.cordon: {name: "{name}"}}
    repeatable: true
