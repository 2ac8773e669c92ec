apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: istio-sidecar-injector{{ include "suffix" . }}{{ include "home" . }}
  labels: { app: sidecar-injector, istio.io/rev: {{ include "revision" . }} }
webhooks:
  {{- include "webhooks" (dict "root" . "name" (.Values.revision | default "default")) }}
