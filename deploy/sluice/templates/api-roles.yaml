# Roles in Sluice's API. These verbs give no access to the hub itself. A member needs "maintain" on a fleet by name.
{{- range $role, $verb := dict "viewer" "view" "operator" "operate" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-api-{{ $role }}
  labels: {{- include "sluice.labels" $ | nindent 4 }}
rules:
  - { apiGroups: [sluice.dev], resources: [fleets], verbs: [{{ $verb }}] }
---
{{- end }}
# The first operator: kubectl create token sluice-operator
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-api-operator
  labels: {{- include "sluice.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-api-operator }
subjects:
  - { kind: ServiceAccount, name: sluice-operator, namespace: {{ .Release.Namespace | quote }} }
