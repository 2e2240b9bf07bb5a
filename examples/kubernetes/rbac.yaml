# An account for Muster, with all the rights that it needs in a cluster: kubectl apply -f rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata: { name: muster, namespace: kube-system }
---
# Kubernetes puts the account's token in here.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: muster
  namespace: kube-system
  annotations: { kubernetes.io/service-account.name: muster }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: muster }
rules:
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, patch, delete] }
  - { apiGroups: [''], resources: [pods], verbs: [list] }
  - { apiGroups: [''], resources: [pods/eviction], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: muster }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster }
subjects: [{ kind: ServiceAccount, name: muster, namespace: kube-system }]
---
# The rest is only for bootstrapToken. It covers every secret of kube-system, as RBAC cannot pick them by type.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: muster-bootstrap-tokens, namespace: kube-system }
rules:
  - { apiGroups: [''], resources: [secrets], verbs: [get, create, update, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: muster-bootstrap-tokens, namespace: kube-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-bootstrap-tokens }
subjects: [{ kind: ServiceAccount, name: muster, namespace: kube-system }]
