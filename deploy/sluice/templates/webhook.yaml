apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sluice
  labels: {{- include "sluice.labels" . | nindent 4 }}
webhooks:
  - name: validate.sluice.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    # Sluice adds the caBundle.
    clientConfig:
      {{- if .Values.webhook.url }}
      url: {{ .Values.webhook.url | quote }}
      {{- else }}
      service: { name: sluice, namespace: {{ .Release.Namespace | quote }}, port: 9443, path: /validate }
      {{- end }}
    # Neither deletions nor status, so those never wait for a replica.
    rules:
      - apiGroups: [sluice.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: {{ (.Files.Get "generated/access.yaml" | fromYaml).validated | toJson }}
    matchConditions:
      # Nor does a change of finalizers.
      - name: edits-what-is-validated
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec ||
          object.metadata.?labels != oldObject.metadata.?labels ||
          object.metadata.?annotations != oldObject.metadata.?annotations
      # The command line has run the same checks, and "restore" must work while no replica is up.
      - name: not-from-sluice-itself
        expression: >-
          request.?options.?fieldManager.orValue('') != 'sluice' ||
          !authorizer.group('coordination.k8s.io').resource('leases')
          .namespace('{{ .Release.Namespace }}').name('sluice').check('patch').allowed()
