{{- if .Values.defaultValidator }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: istiod-default-validator
  labels: { app: istiod, istio.io/rev: {{ include "revision" . }} }
webhooks:
  - name: validation.istio.io
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [security.istio.io, networking.istio.io, telemetry.istio.io, extensions.istio.io]
        apiVersions: ["*"]
        resources: ["*"]
    clientConfig:
      service: { name: istiod{{ include "suffix" . }}, namespace: {{ .Release.Namespace | quote }}, path: /validate }
    admissionReviewVersions: [v1]
    # istiod makes it Fail once it is up.
    failurePolicy: Ignore
    sideEffects: None
{{- end }}
