# The part of a Rollout that asks Housecall. Merge it into yours.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: checkout
spec:
  strategy:
    canary:
      steps:
        - setWeight: 20
        # If a pause of more than a few minutes comes before this step, pass `canary` as well.
        - analysis:
            templates:
              - templateName: housecall
            args:
              - name: service
                value: checkout
              - name: namespace
                valueFrom:
                  fieldRef: {fieldPath: metadata.namespace}
              - name: revision
                valueFrom: {podTemplateHashValue: Latest}
        - setWeight: 100
