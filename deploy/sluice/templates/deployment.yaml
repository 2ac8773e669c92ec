{{- $scheme := include "sluice.scheme" . }}
{{- $memory := include "sluice.memory" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sluice.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: sluice
      enableServiceLinks: false # they would be named SLUICE_*, as Sluice's own settings are
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: sluice
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=0.0.0.0:8080
            - --webhook-listen=0.0.0.0:9443
            - --peer-listen=0.0.0.0:9444
            - --advertise-address=$(POD_IP)
            - --parallel={{ .Values.parallel }}
            - --plan-memory={{ $memory.plan }}
            - --lease-duration={{ .Values.leaseDuration }}
            - --log-level={{ .Values.logLevel }}
            {{- range list "sluice" (print "sluice." .Release.Namespace) (print "sluice." .Release.Namespace ".svc") (print "sluice." .Release.Namespace ".svc.cluster.local") | concat .Values.api.hosts }}
            - {{ print "--allow-host=" . | quote }}
            {{- end }}
            {{- if .Values.api.tlsSecret }}
            - --tls-cert-file=/etc/sluice-tls/tls.crt
            - --tls-key-file=/etc/sluice-tls/tls.key
            {{- else if .Values.api.plainHTTP }}
            - --plain-http
            {{- else }}
            - --tls-self-signed
            {{- end }}
            {{- with .Values.api.oidc }}
            {{- if .issuer }}
            - {{ print "--oidc-issuer=" .issuer | quote }}
            - {{ print "--oidc-client-id=" (required "api.oidc.issuer needs api.oidc.clientId" .clientId) | quote }}
            - {{ print "--oidc-groups-claim=" .groupsClaim | quote }}
            - {{ print "--oidc-username-claim=" .usernameClaim | quote }}
            {{- with .scopes }}
            - {{ print "--oidc-scopes=" (join "," .) | quote }}
            {{- end }}
            {{- if .clientSecretName }}
            - --oidc-client-secret-file=/etc/sluice-oidc/clientSecret
            {{- end }}
            {{- range .roles }}
            - {{ print "--oidc-role=" . | quote }}
            {{- end }}
            {{- end }}
            {{- end }}
          env:
            - { name: SLUICE_HUB, value: in-cluster }
            - { name: SLUICE_STATE, value: /tmp/sluice }
            - { name: HOME, value: /tmp }
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            {{- /* Neither runtime's limit covers all of its process's memory, so each gets three quarters of its share. */}}
            {{- $tuning := dict "NODE_OPTIONS" (printf "--max-old-space-size=%d" (div (mul $memory.server 3) 4)) "GOMEMLIMIT" (printf "%dMiB" (div (mul $memory.helm 3) 4)) }}
            {{- range .Values.env }}{{ $_ := unset $tuning .name }}{{ end }}
            {{- range $name, $value := $tuning }}
            - { name: {{ $name }}, value: {{ quote $value }} }
            {{- end }}
            {{- if .Values.kubeconfigSecret }}
            - { name: KUBECONFIG, value: /etc/sluice/kubeconfig }
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: {{ $scheme }}, containerPort: 8080 }
            - { name: webhook, containerPort: 9443 }
            - { name: peers, containerPort: 9444 } # for the other replicas
          startupProbe:
            httpGet: { path: /healthz, port: {{ $scheme }}, scheme: {{ upper $scheme }} }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: {{ $scheme }}, scheme: {{ upper $scheme }} }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: {{ $scheme }}, scheme: {{ upper $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: { seconds: 3 } # until the Service has stopped sending reviews here
          resources: {{- dict "limits" (dict "memory" $memory.limit) | merge (deepCopy (.Values.resources | default dict)) | toYaml | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.kubeconfigSecret }}
            - { name: kubeconfig, mountPath: /etc/sluice, readOnly: true }
            {{- end }}
            {{- if .Values.api.tlsSecret }}
            - { name: tls, mountPath: /etc/sluice-tls, readOnly: true }
            {{- end }}
            {{- if .Values.api.oidc.clientSecretName }}
            - { name: oidc, mountPath: /etc/sluice-oidc, readOnly: true }
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: { medium: Memory, sizeLimit: {{ $memory.tmp }}Mi } # helm reads secret values from here
        {{- with .Values.kubeconfigSecret }}
        - name: kubeconfig
          secret: { secretName: {{ quote . }} }
        {{- end }}
        {{- with .Values.api.tlsSecret }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        {{- end }}
        {{- with .Values.api.oidc.clientSecretName }}
        - name: oidc
          secret: { secretName: {{ quote . }} }
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sluice.selector" . | nindent 14 }}
      {{- with pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
