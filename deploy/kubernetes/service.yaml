# Apply rbac.yaml, this file, and one of sqlite.yaml and postgresql.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: housecall
  namespace: housecall
data:
  # Restart the pods after a change. Name a credential as {env: NAME}, and put it in the Secret `housecall`.
  housecall.yaml: |
    sources:
      cluster: {type: kubernetes}
      # metrics: {type: prometheus, url: "http://prometheus.monitoring:9090"}
---
apiVersion: v1
kind: Service
metadata:
  name: housecall
  namespace: housecall
spec:
  selector:
    app.kubernetes.io/name: housecall
  ports:
    - {name: http, port: 8710, targetPort: http}
