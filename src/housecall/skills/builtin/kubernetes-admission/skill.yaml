format: 1
calls:
  - {capability: kubernetes.state, required: true}
knowledge:
  - {section: Quota, checks: "quota-*"}
  - {section: Refused pods, checks: "pods-*"}
checks:
  - id: quota-exhausted
    when: {kind: admission.quota}
    weight: 0.97
    summary: >-
      The {refused} cannot be created: ResourceQuota {quota} would be exceeded for {field} ({observed} used of
      {expected} allowed, and {requested} more is needed).
    next:
      - See what is used with `kubectl describe resourcequota {quota} -n {namespace}`.
      - Raise the quota's limit on {field}, or remove something that counts against it.
  - id: quota-full
    when: {kind: admission.quota-full}
    weight: 1.0
    lead: true
    summary: "ResourceQuota {quota} is used up for {field} ({observed} of {expected}), and will refuse any more."
    next: See what is used with `kubectl describe resourcequota {quota} -n {namespace}`.
  - id: pods-without-requests
    when: {kind: admission.requests}
    weight: 0.95
    summary: "Pods of {component} are refused because they lack requests or limits that a quota demands: {observed}"
    next:
      - See what the quota covers with `kubectl describe resourcequota -n {namespace}`.
      - Set those resources on every container of {object}, or give the namespace defaults with a LimitRange.
  - id: pods-outside-limit-range
    when: {kind: admission.limit-range}
    weight: 0.95
    summary: "Pods of {component} are refused by a LimitRange: {observed}"
    next:
      - Read the bounds with `kubectl describe limitrange -n {namespace}`.
      - Bring the resources of {object} within them, or widen the range.
  - id: pods-without-account
    when: {kind: admission.service-account}
    weight: 0.95
    summary: "Pods of {component} cannot be created: their service account {observed} does not exist in {namespace}."
    next:
      - Look for the intended one with `kubectl get serviceaccounts -n {namespace}`.
      - Correct serviceAccountName in {object}, or create the account.
  - id: pods-denied
    when: {kind: admission.policy}
    weight: 0.95
    summary: "Pods of {component} are denied by an admission policy: {observed}"
    next:
      - Read the whole refusal with `kubectl get events -n {namespace} --field-selector reason=FailedCreate`.
      - Change {object} to comply, or ask the policy's owner for an exception.
  - id: pods-webhook-down
    when: {kind: admission.webhook}
    weight: 0.9
    summary: "Pods of {component} cannot be created because an admission webhook does not answer: {observed}"
    next:
      - Find its Service with `kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations`.
      - Restore the workload behind that Service.
  - id: pods-refused
    when: {kind: admission.refused}
    weight: 0.9
    summary: "The API server refuses to create pods of {component}: {observed}"
    next: Read the whole refusal with `kubectl get events -n {namespace} --field-selector reason=FailedCreate`.
