{{/* Short enough to leave room for a suffix in a CronJob's 52 characters. */}}
{{- define "squall.name" -}}
{{- $name := contains "squall" .Release.Name | ternary .Release.Name (printf "%s-squall" .Release.Name) -}}
{{- if gt (len $name) 30 }}{{ trunc 25 $name | trimSuffix "-" }}-{{ sha256sum $name | trunc 4 }}{{ else }}{{ $name }}{{ end -}}
{{- end }}

{{- define "squall.labels" -}}
app.kubernetes.io/name: squall
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* For a pod that runs the gateway. The key is squall's own, so it fits beside an agent's labels. */}}
{{- define "squall.podLabels" -}}
squall/gateway: {{ include "squall.name" . }}
{{- end }}

{{/* A change to the files replaces the pods, as a fleet needs the same ones everywhere. */}}
{{- define "squall.podAnnotations" -}}
squall/files: {{ include "squall.files" . | sha256sum | quote }}
{{- end }}

{{- define "squall.files" -}}
{{- $config := required "give the experiment file: --set-file config=squall.yaml" .Values.config -}}
{{- merge (dict "squall.yaml" $config) .Values.files | toJson -}}
{{- end }}

{{/* The ports on which the file has the gateway listen for other pods, as JSON. */}}
{{- define "squall.ports" -}}
{{- $file := get (include "squall.files" . | fromJson) "squall.yaml" | fromYaml -}}
{{- with $file.Error }}{{ fail (printf "config is not YAML: %s" .) }}{{ end -}}
{{- $addresses := list ((($file.task).http).listen) (($file.gateway).otlp) -}}
{{- range $file.dependencies }}{{ $addresses = append $addresses .listen }}{{ end -}}
{{- $ports := list -}}
{{- range compact $addresses -}}
  {{- if not (regexMatch "^.+:[0-9]+$" (toString .)) -}}
    {{- fail (printf "the chart cannot tell the port of %v; write HOST:PORT, with the port as a number" .) -}}
  {{- end -}}
  {{- if regexMatch `^(127\.|localhost:|\[::1\])` . -}}
    {{- fail (printf "no other pod can reach %s; listen on 0.0.0.0, or set mode to sidecar" .) -}}
  {{- end -}}
  {{- $ports = append $ports (splitList ":" . | last | atoi) -}}
{{- end -}}
{{- if not $ports }}{{ fail "config gives the gateway no `listen` address" }}{{ end -}}
{{- uniq $ports | toJson -}}
{{- end }}

{{- define "squall.needsLedger" -}}
{{- if not (first .).Values.secrets.ledger.name -}}
{{- fail (printf "%s a PostgreSQL ledger: set secrets.ledger.name" (last .)) -}}
{{- end -}}
{{- end }}

{{- define "squall.secret" -}}
{{- if (last .).name -}}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ (last .).name | quote }}, key: {{ (last .).key | quote }}}
{{- end -}}
{{- end }}

{{- define "squall.image" -}}
image: {{ required "set image to one built from deploy/Containerfile" .Values.image | quote }}
securityContext: {{ toJson .Values.securityContext }}
workingDir: /var/lib/squall
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* What a container needs to read the file and reach the gateway. It ends inside the list `env`. */}}
{{- define "squall.project" -}}
{{ include "squall.image" . }}
volumeMounts:
- {name: squall-state, mountPath: /var/lib/squall}
- {name: squall-tmp, mountPath: /tmp}
{{- /* One by one, since squall keeps its state in the file's folder. */}}
{{- range $name, $_ := include "squall.files" . | fromJson }}
- {name: squall-files, mountPath: /var/lib/squall/{{ $name }}, subPath: {{ quote $name }}, readOnly: true}
{{- end }}
{{- range .Values.volumeMounts }}
- {{ toJson . }}
{{- end }}
envFrom: {{ toJson .Values.envFrom }}
env:
{{- $_ := required "set secrets.adminToken.name" .Values.secrets.adminToken.name }}
{{ include "squall.secret" (list "SQUALL_ADMIN_TOKEN" .Values.secrets.adminToken) }}
{{ include "squall.secret" (list "SQUALL_LEDGER" .Values.secrets.ledger) }}
{{- range .Values.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The state has no sizeLimit: passing one would evict the pod, and cut its traffic. */}}
{{- define "squall.volumes" -}}
- {name: squall-state, emptyDir: {}}
- {name: squall-tmp, emptyDir: {}}
- {name: squall-files, configMap: {name: {{ include "squall.name" . }}, defaultMode: 365}} # r-xr-xr-x
{{- range .Values.volumes }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Liveness is slow to fail, since a restart breaks every connection. */}}
{{- define "squall.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: {{ . }}}
  periodSeconds: 1
  failureThreshold: 120
readinessProbe:
  httpGet: {path: /healthz, port: {{ . }}}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 6
livenessProbe:
  httpGet: {path: /healthz, port: {{ . }}}
  periodSeconds: 15
  timeoutSeconds: 10
  failureThreshold: 8
{{- end }}

{{- define "squall.serve" -}}
- name: squall
  args:
    - serve
    - --admin=0.0.0.0:{{ .Values.adminPort }}
    - --threads={{ .Values.threads }}
    - --drain={{ int .Values.drainSeconds }}s
  ports:
    - {name: squall-admin, containerPort: {{ .Values.adminPort }}}
  resources: {{ toJson .Values.resources }}
  {{- include "squall.probes" .Values.adminPort | nindent 2 }}
  {{- include "squall.project" . | nindent 2 }}
{{- end }}

{{/* For `initContainers`: it is up before the agent starts, and stops after the agent has. */}}
{{- define "squall.sidecar" -}}
{{- if ne .Values.mode "sidecar" }}{{ fail "squall.sidecar needs squall's mode to be sidecar" }}{{ end -}}
{{ include "squall.serve" . }}
  restartPolicy: Always
{{- end }}

{{- define "squall.podSpec" -}}
{{- merge (deepCopy .Values.podSpec) (dict "automountServiceAccountToken" false "enableServiceLinks" false) | toYaml -}}
{{- end }}
