apiVersion: v1
kind: Service
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  selector: {{- include "sluice.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }
    - { name: webhook, port: 443, targetPort: webhook }
