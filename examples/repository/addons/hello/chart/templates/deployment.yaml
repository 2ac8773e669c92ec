apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: { app: {{ .Release.Name }} }
  template:
    metadata:
      labels: { app: {{ .Release.Name }} }
    spec:
      containers:
        - name: hello
          image: example.com/hello:{{ .Chart.AppVersion }}
          env:
            - { name: GREETING, value: {{ .Values.greeting | quote }} }
