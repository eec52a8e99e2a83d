# Optional: what kubernetes.cordon and kubernetes.uncordon need. It also allows changing any node's labels and taints.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: housecall-cordoning
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: housecall-cordoning
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: housecall-cordoning
subjects:
  - kind: ServiceAccount
    name: housecall
    namespace: housecall
