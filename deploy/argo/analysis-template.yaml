# Asks Housecall about a canary until there is a verdict. Needs Argo Rollouts 1.8 or later.
#
#   kubectl create secret generic housecall-gate --from-literal=token="$(housecall tokens create argo --role ingest)"
#   kubectl apply -f analysis-template.yaml
#
# Both go in the Rollout's namespace. rollout-steps.yaml shows how a Rollout uses it.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: housecall
spec:
  args:
    - name: service  # as your metrics name it
    - name: namespace
    - name: revision
    - name: canary  # the new value of the version label; empty takes the version that has just appeared
      value: ""
    - name: baseline  # empty takes all other versions
      value: ""
    - name: url
      value: http://housecall.housecall.svc:8710
    - name: token
      valueFrom:
        secretKeyRef: {name: housecall-gate, key: token}
  metrics:
    - name: housecall
      interval: 30s
      # With both conditions, a hold is neither, and so Inconclusive. With only one, it would be a pass or a fail.
      successCondition: result.verdict == "pass"
      failureCondition: result.verdict == "fail"
      consecutiveSuccessLimit: 1  # the first pass ends the analysis
      failureLimit: 0  # the first fail aborts the rollout
      inconclusiveLimit: 60  # after half an hour of holds, the rollout pauses for a person
      count: 1000  # a step needs one. Keep it above inconclusiveLimit: reaching it would decide without a verdict
      consecutiveErrorLimit: 1000000  # passing this aborts the rollout, and Housecall's being down is no reason to
      provider:
        web:
          method: POST
          url: "{{args.url}}/api/v1/gates/argo"
          timeoutSeconds: 10
          headers:
            - {key: Authorization, value: "Bearer {{args.token}}"}
            - {key: Content-Type, value: application/json}
          jsonBody:
            service: "{{args.service}}"
            namespace: "{{args.namespace}}"
            revision: "{{args.revision}}"
            canary: "{{args.canary}}"
            baseline: "{{args.baseline}}"
          jsonPath: "{$}"  # the whole answer, so that the AnalysisRun shows the reason
