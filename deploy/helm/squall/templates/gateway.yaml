{{- if eq .Values.mode "gateway" }}
{{- $name := include "squall.name" . }}
{{- $ports := include "squall.ports" . | fromJsonArray }}
{{- $several := gt (int .Values.gateway.replicas) 1 }}
{{- if $several }}
{{- include "squall.needsLedger" (list . "to keep one blast radius, several replicas need") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "squall.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "squall.podLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "squall.labels" . | nindent 8 }}
        {{- include "squall.podLabels" . | nindent 8 }}
      annotations:
        {{- merge (include "squall.podAnnotations" . | fromYaml) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "squall.podSpec" . | nindent 6 }}
      # The hook, the drain, and then the wait for the ledger and the webhook.
      terminationGracePeriodSeconds: {{ add 5 .Values.drainSeconds 35 }}
      containers:
        {{- include "squall.serve" . | nindent 8 }}
          # The listeners close soon after SIGTERM, so the Service must drop the pod first.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
      volumes: {{- include "squall.volumes" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "squall.labels" . | nindent 4 }}
spec:
  selector: {{- include "squall.podLabels" . | nindent 4 }}
  ports:
    {{- range $ports }}
    - {name: tcp-{{ . }}, port: {{ . }}}
    {{- end }}
{{- if $several }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "squall.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "squall.podLabels" . | nindent 6 }}
{{- end }}
{{- if .Values.gateway.allowFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "squall.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "squall.podLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson .Values.gateway.allowFrom }}
      ports:
        {{- range $ports }}
        - port: {{ . }}
        {{- end }}
    - from:
        - podSelector: {matchLabels: {squall/schedule: {{ $name }}}}
        {{- range .Values.gateway.adminFrom }}
        - {{ toJson . }}
        {{- end }}
      ports:
        - port: {{ .Values.adminPort }}
{{- else if .Values.gateway.adminFrom }}
{{- fail "gateway.adminFrom limits nothing without gateway.allowFrom" }}
{{- end }}
{{- end }}
