# Whoever may edit a Cluster's labels must not thereby be able to take a security addon off it, or freeze it.
# The API server checks this itself, so it holds while no replica is up.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-switches
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [sluice.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [clusters] }
  variables:
    - name: new
      expression: object.metadata.?annotations.orValue({})
    - name: old
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: edited
      expression: >-
        variables.new.filter(key, variables.old[?key] != variables.new[?key]) +
        variables.old.filter(key, !(key in variables.new))
    - name: cluster
      expression: authorizer.group('sluice.dev').resource('clusters').name(object.metadata.name)
  validations:
    - expression: >-
        !variables.edited.exists(key, key.startsWith('sluice.dev/pause')) || variables.cluster.check('pause').allowed()
      reason: Forbidden
      message: pausing or resuming a cluster needs the verb "pause" on clusters.sluice.dev
    - expression: >-
        !variables.edited.exists(key, key.startsWith('addons.sluice.dev/') || key == 'sluice.dev/deregister') ||
        variables.cluster.check('disable-addon').allowed()
      reason: Forbidden
      message: switching addons off or on needs the verb "disable-addon" on clusters.sluice.dev
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-switches
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  policyName: sluice-switches
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-switches
  labels: {{- include "sluice.labels" . | nindent 4 }}
rules:
  - { apiGroups: [sluice.dev], resources: [clusters], verbs: [get, patch, pause, disable-addon] }
