{{/* The names that the platform's own xApp chart would give, and its app manager expects. */}}
{{- define "honor.fullname" -}}
ricxapp-{{ .Release.Name }}
{{- end }}

{{- define "honor.service" -}}
service-{{ include "honor.fullname" . }}
{{- end }}

{{- define "honor.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "honor.labels" -}}
{{ include "honor.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* Refuses what would install and then never work. */}}
{{- define "honor.check" -}}
{{- $room := sub 57 (len (print "service-ricxapp--rmr." .Values.platform.namespace)) }}
{{- if or (gt (len .Release.Name) $room) (not (regexMatch "^[a-z0-9-]+$" .Release.Name)) }}
{{- fail (printf "the release's name must be at most %d letters, digits and hyphens: it is part of the xApp's RMR host name, which holds 57 characters" $room) }}
{{- end }}
{{- if contains "http" (print .Release.Name .Release.Namespace) }}
{{- fail "the release's name and namespace must not hold \"http\": the subscription manager turns each into \"rmr\" to find the xApp" }}
{{- end }}
{{- if ne .Release.Namespace .Values.platform.namespace }}
{{- fail (printf "install with --namespace %s: the app manager looks for xApps there" .Values.platform.namespace) }}
{{- end }}
{{- if and .Values.model.configMap .Values.model.path }}
{{- fail "give model.configMap or model.path, not both" }}
{{- end }}
{{- if and (or .Values.traces.existingClaim .Values.traces.storageClass) (not .Values.traces.enabled) (not .Release.IsUpgrade) }}
{{- fail "a trace volume is described but not switched on: set traces.enabled=true" }}
{{- end }}
{{- end }}

{{/* The xApp's settings file. */}}
{{- define "honor.settings" -}}
{{- $simulated := get (dict "highway" 1 "freeway" 5) (ternary .Values.testbed.scenario "" .Values.testbed.enabled) }}
{{- $own := dict
  "name" .Release.Name
  "listen" "0.0.0.0"
  "host" (printf "%s-http.%s" (include "honor.service" .) .Release.Namespace)
  "http_port" 8080
  "rmr_port" 4560
  "appmgr_url" .Values.platform.appmgrUrl
  "e2mgr_url" .Values.platform.e2mgrUrl
  "submgr_url" .Values.platform.submgrUrl
  "a1_url" .Values.platform.a1Url
  "policy" .Values.policy
  "model" (ternary (print "/opt/ric/model/" .Values.model.key) .Values.model.path (not (empty .Values.model.configMap)))
  "capacity" (.Values.capacity | default $simulated)
  "nodes" .Values.nodes
  "cells" .Values.cells
  "neighbour_cells" .Values.neighbourCells
  "a1_policy_type" .Values.a1PolicyType
  "record_dir" (ternary "/var/lib/honor/traces" "" .Values.traces.enabled)
  "models_dir" (ternary "/var/lib/honor/models" "" .Values.traces.enabled)
}}
{{- $settings := dict "decide_only" (not .Values.steer) }}
{{- range $key, $value := .Values.settings }}
{{- if or (hasKey $own $key) (has $key (list "decide_only" "rmr_host" "rmr_route_port")) }}
{{- fail (printf "settings.%s is set by the chart: see its values.yaml" $key) }}
{{- end }}
{{- $_ := set $settings $key $value }}
{{- end }}
{{- range $key, $value := $own }}
{{- if $value }}{{ $_ := set $settings $key $value }}{{ end }}
{{- end }}
{{- toPrettyJson $settings }}
{{- end }}

{{/* What both pods share. With honor.container, it meets the restricted Pod Security Standard. */}}
{{- define "honor.pod" -}}
automountServiceAccountToken: false
# A Service named honor-… would add HONOR_… variables, which the xApp reads as settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes the root context, an image's values and their name. */}}
{{- define "honor.container" -}}
{{- $root := index . 0 }}
{{- $image := index . 1 }}
{{- $repository := required (printf "set %s.repository to where you pushed the image" (index . 2)) $image.repository -}}
image: {{ printf "%s:%s" $repository ($image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
command: [honor]
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "honor.probes" -}}
startupProbe:
  httpGet: {path: /ric/v1/health/alive, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /ric/v1/health/alive, port: http}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /ric/v1/health/ready, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
