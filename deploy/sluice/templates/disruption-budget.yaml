apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
