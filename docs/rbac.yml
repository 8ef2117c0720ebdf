---
# The least that a rollout needs. Bind it, with a ClusterRoleBinding, to the identity that runs the playbooks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, create, update]
  - apiGroups: [""]
    resources: [serviceaccounts, limitranges, resourcequotas]
    verbs: [get, list, create, update, delete]
  - apiGroups: [""]
    resources: [pods, nodes, services]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, create, update, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, create, update, delete]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, create, update, delete]
  - apiGroups: [cilium.io]
    resources: [ciliumnetworkpolicies, tracingpoliciesnamespaced]
    verbs: [get, list, create, update, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create, update, delete]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, create, update, delete]
  # Only where Rancher manages the cluster: its webhook guards the Pod Security labels.
  - apiGroups: [management.cattle.io]
    resources: [projects]
    verbs: [updatepsa]
  # Without the rest a rollout still works, and reports what it couldn't find out as unknown.
  - apiGroups: [""]
    resources: [events, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [cilium.io]
    resources: [ciliumclusterwidenetworkpolicies, tracingpolicies]
    verbs: [list]
  - apiGroups: [crd.projectcalico.org]
    resources: [networkpolicies, globalnetworkpolicies]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list]
  - apiGroups: [policy.networking.k8s.io]
    resources: [adminnetworkpolicies, clusternetworkpolicies]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cilium-config, tetragon-config]
    verbs: [get]
---
apiVersion: v1
kind: Namespace
metadata:
  name: agentcage
---
# Each team's stage and evidence. Bind it with a RoleBinding in the namespace agentcage.
# Whoever may write these ConfigMaps can open the gate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-state
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update]
---
# To read events and ask whether policies have loaded. Bind it with a RoleBinding in Tetragon's namespace.
# Tetragon's pods are privileged, so this is root on the nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-sensor
rules:
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
# For `verify`, with a ClusterRoleBinding; `report` needs only the lists. Without it the controls are unknown.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-verify
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles, rolebindings, clusterrolebindings]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [agentcage-canary]
    verbs: [get, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    resourceNames: [agentcage-canary]
    verbs: [get, create]
---
# For the canaries' listener and its twin. Bind it with a RoleBinding in the namespace agentcage.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-verify-home
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
# Only for teams with a gateway. It reads Secrets, so bind it where it is needed: with a RoleBinding in the team's
# namespace, and one in agentcage-<that namespace>. Make those two namespaces first, or use a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-gateway
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets, services, pods]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [configmaps, secrets, services]
    resourceNames: [gateway, gateway-trial, agentcage-trust]
    verbs: [update, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [update, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, create, update, delete]
---
# Only for workloads with ports, and for cluster.token_audiences. Bind it with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-workloads
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get, create, update, delete]
  - nonResourceURLs: [/.well-known/openid-configuration]
    verbs: [get]
---
# Only for `quarantine` with cage_delete_pods. Bind it with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-delete-pods
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
---
# Only for `remove`, and optional. To know that a namespace holds nothing foreign it must list every kind, Secrets
# too. Without this role the namespace is kept.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentcage-delete-namespaces
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [delete]
