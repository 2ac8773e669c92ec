{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "sluice.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
  endpoints:
    - port: http
      scheme: {{ if .Values.api.tlsSecret }}https{{ else }}http{{ end }}
      {{- with .Values.monitoring.tlsConfig }}
      tlsConfig: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "sluice.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
