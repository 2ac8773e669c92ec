# Adds the audit event, with the user's name, to a control that is written with kubectl or by a GitOps tool.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sluice
  labels: {{- include "sluice.labels" . | nindent 4 }}
webhooks:
  - name: audit.sluice.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # Controls must work while no replica is up. The controller then records them later, by their field manager.
    failurePolicy: Ignore
    timeoutSeconds: 3
    # Sluice adds the caBundle.
    clientConfig:
      {{- if .Values.webhook.url }}
      url: {{ printf "%s/audit" (trimSuffix "/validate" .Values.webhook.url) | quote }}
      {{- else }}
      service: { name: sluice, namespace: {{ .Release.Namespace | quote }}, port: 9443, path: /audit }
      {{- end }}
    rules:
      - apiGroups: [sluice.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [clusters, deliveries, pauses, rollouts]
    matchConditions:
      # Sluice adds the event itself.
      - name: not-from-sluice-itself
        expression: >-
          request.?options.?fieldManager.orValue('') != 'sluice' ||
          !authorizer.group('sluice.dev').resource('auditevents').check('create').allowed()
