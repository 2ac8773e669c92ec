apiVersion: v1
kind: Service
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  selector: {{- include "sluice.selector" . | nindent 4 }}
  ports:
    {{- if eq (include "sluice.scheme" .) "https" }}
    - { name: https, port: 443, targetPort: https, appProtocol: https }
    {{- else }}
    - { name: http, port: 80, targetPort: http }
    {{- end }}
    - { name: webhook, port: 9443, targetPort: webhook }
