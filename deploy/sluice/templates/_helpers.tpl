{{/* A hub has one Sluice, so names are fixed and do not follow the release's. */}}
{{- define "sluice.selector" -}}
app.kubernetes.io/name: sluice
{{- end }}

{{- define "sluice.labels" -}}
{{ include "sluice.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "sluice.subjects" -}}
- { kind: ServiceAccount, name: sluice, namespace: {{ .Release.Namespace | quote }} }
{{- end }}
