{{- if ne .Values.mode "none" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "squall.name" . }}
  labels: {{- include "squall.labels" . | nindent 4 }}
data: {{ include "squall.files" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "squall.name" . }}-admin
  labels: {{- include "squall.labels" . | nindent 4 }}
spec:
  selector: {{- include "squall.podLabels" . | nindent 4 }}
  # `arm --wait` then keeps asking the pod that it armed.
  sessionAffinity: ClientIP
  {{- if eq .Values.mode "sidecar" }}
  # A fault may make the agent's pods unready, which is just when `halt` must reach them.
  publishNotReadyAddresses: true
  {{- end }}
  ports:
    - {name: admin, port: {{ .Values.adminPort }}}
{{- end }}
