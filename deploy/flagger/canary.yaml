# A Canary that is promoted only on Housecall's pass, and rolled back on its fail. On a hold, it waits.
#
# Flagger cannot read a Secret for a webhook, so the token is written here. Give it the role ingest, which reads nothing:
#
#   housecall tokens create flagger --role ingest
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: checkout
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: checkout
  service:
    port: 8080
  analysis:
    interval: 1m  # at most 5m: an older pass is not given
    threshold: 5
    stepWeight: 10
    maxWeight: 30
    webhooks:
      # Keep these types. A `rollout` hook counts each hold as a failed check, and so rolls a good release back.
      - name: housecall-pass
        type: confirm-promotion
        url: http://housecall.housecall.svc:8710/api/v1/gates/flagger/confirm
        timeout: 10s
        metadata: &housecall  # the same for both hooks
          token: REPLACE_WITH_THE_TOKEN
          service: checkout  # as your metrics name it
      # Success here means "roll back". Never point it at the address above.
      - name: housecall-fail
        type: rollback
        url: http://housecall.housecall.svc:8710/api/v1/gates/flagger/rollback
        timeout: 10s
        metadata: *housecall
