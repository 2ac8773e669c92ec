{{- range .Values.revisionTags }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: istio-revision-tag-{{ . }}{{ include "home" $ }}
  labels: { app: sidecar-injector, istio.io/rev: {{ include "revision" $ }}, istio.io/tag: {{ quote . }} }
webhooks:
  {{- include "webhooks" (dict "root" $ "name" .) }}
{{- end }}
