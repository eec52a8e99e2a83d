# Optional: what the built-in kubernetes.* actions need. Without this file Housecall can change nothing in a cluster.
# Apply it in each namespace that may be fixed:  kubectl apply -n shop -f deploy/fixing/workloads.yaml
# Whoever may patch a workload may make it run anything, with any Secret or service account of its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: housecall-fixing
rules:
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [deployments/scale, statefulsets/scale]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [controllerrevisions, replicasets]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: housecall-fixing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: housecall-fixing
subjects:
  - kind: ServiceAccount
    name: housecall
    namespace: housecall
