{{- /* `helm upgrade --reuse-values` from 0.1.0 brings no `networkPolicy`, so the defaults are here too. */}}
{{- $policy := .Values.networkPolicy | default dict }}
{{- if dig "enabled" true $policy }}
{{- if semverCompare "<1.21-0" .Capabilities.KubeVersion.Version }}
{{- fail "before Kubernetes 1.21 a NetworkPolicy cannot name the platform's namespace: set networkPolicy.enabled=false, and write your own" }}
{{- end }}
# RMR and the platform's REST have no authentication, so only the platform may reach the pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "honor.fullname" . }}
  labels: {{- include "honor.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "honor.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # The OSC installs its Prometheus in the platform's namespace.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ $policy.platformNamespace | default "ricplt" | quote }}
      ports: [{port: http}, {port: rmr-data}, {port: rmr-route}]
    {{- with $policy.httpFrom }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{port: http}]
    {{- end }}
{{- end }}
