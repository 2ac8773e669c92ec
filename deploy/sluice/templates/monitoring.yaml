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
    - port: {{ include "sluice.scheme" . }}
      scheme: {{ include "sluice.scheme" . }}
      {{- if .Values.monitoring.tlsConfig }}
      tlsConfig: {{- toYaml .Values.monitoring.tlsConfig | nindent 8 }}
      {{- else if not (or .Values.api.plainHTTP .Values.api.tlsSecret) }}
      tlsConfig:
        serverName: sluice.{{ .Release.Namespace }}.svc
        ca: { configMap: { name: sluice-ca, key: ca.crt } }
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
