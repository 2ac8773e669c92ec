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

{{/* The API's scheme, which also names its port. */}}
{{- define "sluice.scheme" -}}
{{- if and .Values.api.plainHTTP .Values.api.tlsSecret }}{{ fail "set api.plainHTTP or api.tlsSecret, not both" }}{{ end }}
{{- if .Values.api.plainHTTP }}http{{ else }}https{{ end }}
{{- end }}
