{{- $access := .Files.Get "generated/access.yaml" | fromYaml }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice
  labels: {{- include "sluice.labels" . | nindent 4 }}
rules:
  {{- concat $access.reading $access.driving | toYaml | nindent 2 }}
  # Its annotation names this namespace.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [rollouts.sluice.dev]
    verbs: [get]
  # To tell who calls the API, and in which role.
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
  # For what they ask.
  - { apiGroups: [sluice.dev], resources: [clusters], verbs: [patch, pause, disable-addon] }
  - { apiGroups: [sluice.dev], resources: [pauses], verbs: [create] }
  - { apiGroups: [sluice.dev], resources: [pauses], resourceNames: [all], verbs: [delete] }
  # For the caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [sluice]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice
  labels: {{- include "sluice.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice }
subjects: {{- include "sluice.subjects" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
rules:
  # It writes its own certificates, and the credentials of clusters, whose names it cannot know.
  # It deletes the data of inline Secrets that no revision has any more.
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete] }
  # RBAC cannot narrow "create" to a name.
  - { apiGroups: [""], resources: [configmaps], verbs: [create] }
  - { apiGroups: [""], resources: [configmaps], resourceNames: [sluice-format, sluice-ca], verbs: [get, patch] }
  # The leader has a Lease, and so has each replica, under a name that it makes up.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, patch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice }
subjects: {{- include "sluice.subjects" . | nindent 2 }}
