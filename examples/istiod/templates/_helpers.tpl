{{- define "revision" }}{{ .Values.revision | default "default" | quote }}{{ end }}

{{- define "suffix" }}{{ with .Values.revision }}-{{ . }}{{ end }}{{ end }}

{{- /* Webhook configurations belong to no namespace, so their names say which one they serve. */}}
{{- define "home" }}{{ if ne .Release.Namespace "istio-system" }}-{{ .Release.Namespace }}{{ end }}{{ end }}

{{- /* The webhooks through which `.name`, a revision or a tag, takes pods. Only "default" has the last three. */}}
{{- define "webhooks" }}
{{- $noRev := dict "key" "istio.io/rev" "operator" "DoesNotExist" }}
{{- $noInjection := dict "key" "istio-injection" "operator" "DoesNotExist" }}
{{- $named := dict "key" "istio.io/rev" "operator" "In" "values" (list .name) }}
{{- $notOut := dict "key" "sidecar.istio.io/inject" "operator" "NotIn" "values" (list "false") }}
{{- include "webhook" (list .root "rev.namespace" (list $named $noInjection) (list $notOut)) }}
{{- include "webhook" (list .root "rev.object" (list $noRev $noInjection) (list $notOut $named)) }}
{{- if eq .name "default" }}
{{- $enabled := dict "key" "istio-injection" "operator" "In" "values" (list "enabled") }}
{{- $in := dict "key" "sidecar.istio.io/inject" "operator" "In" "values" (list "true") }}
{{- include "webhook" (list .root "namespace" (list $enabled) (list $notOut)) }}
{{- include "webhook" (list .root "object" (list $noInjection $noRev) (list $in $noRev)) }}
{{- if .root.Values.sidecarInjectorWebhook.enableNamespacesByDefault }}
{{- $system := list "kube-system" "kube-public" "kube-node-lease" "local-path-storage" }}
{{- $notSystem := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $system }}
{{- $silent := dict "key" "sidecar.istio.io/inject" "operator" "DoesNotExist" }}
{{- include "webhook" (list .root "auto" (list $noInjection $noRev $notSystem) (list $silent $noRev)) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* Takes the root, a name, and the requirements on the namespace and on the pod. */}}
{{- define "webhook" }}
{{- $root := first . }}
  - name: {{ index . 1 }}.sidecar-injector.istio.io
    namespaceSelector: { matchExpressions: {{ index . 2 | toJson }} }
    objectSelector: { matchExpressions: {{ index . 3 | toJson }} }
    rules: [{ operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods] }]
    clientConfig:
      service: { name: istiod{{ include "suffix" $root }}, namespace: {{ $root.Release.Namespace | quote }}, path: /inject, port: 443 }
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    reinvocationPolicy: Never
    sideEffects: None
{{- end }}
