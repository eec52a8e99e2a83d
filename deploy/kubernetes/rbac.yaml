# All that Housecall needs of a cluster: lists, and pods' logs. It cannot read a Secret or change anything.
# To keep it to some namespaces, put a RoleBinding to this ClusterRole in each, in place of the ClusterRoleBinding.
apiVersion: v1
kind: Namespace
metadata:
  name: housecall
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: housecall
  namespace: housecall
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: housecall
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]  # not needed with `max_logs: 0`
    verbs: [get]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: housecall
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: housecall
subjects:
  - kind: ServiceAccount
    name: housecall
    namespace: housecall
