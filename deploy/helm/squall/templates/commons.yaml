{{- if .Values.commons.enabled }}
{{- include "squall.needsLedger" (list . "to outlast its pod, the commons needs") }}
{{- $name := printf "%s-commons" (include "squall.name" .) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "squall.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.commons.replicas }}
  selector:
    matchLabels: {squall/commons: {{ $name }}}
  template:
    metadata:
      labels:
        {{- include "squall.labels" . | nindent 8 }}
        squall/commons: {{ $name }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "squall.podSpec" . | nindent 6 }}
      containers:
        - name: commons
          {{- include "squall.image" . | nindent 10 }}
          args:
            - commons
            - --listen=0.0.0.0:{{ .Values.commons.port }}
            - {{ printf "--project=%s" .Values.commons.project | quote }}
          env: {{- include "squall.secret" (list "SQUALL_LEDGER" .Values.secrets.ledger) | nindent 12 }}
          ports:
            - {name: http, containerPort: {{ .Values.commons.port }}}
          resources: {{ toJson .Values.commons.resources }}
          {{- include "squall.probes" .Values.commons.port | nindent 10 }}
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          volumeMounts: {{ toJson .Values.volumeMounts }}
      volumes: {{ toJson .Values.volumes }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "squall.labels" . | nindent 4 }}
spec:
  selector: {squall/commons: {{ $name }}}
  ports:
    - {name: http, port: {{ .Values.commons.port }}}
{{- end }}
