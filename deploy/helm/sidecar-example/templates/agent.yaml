{{- $squall := .Subcharts.squall }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 2
  selector:
    matchLabels: {app: {{ quote .Release.Name }}}
  template:
    metadata:
      labels:
        app: {{ quote .Release.Name }}
        {{- include "squall.podLabels" $squall | nindent 8 }}
      annotations: {{- include "squall.podAnnotations" $squall | nindent 8 }}
    spec:
      # The agent stops first, and squall drains in what time is left.
      terminationGracePeriodSeconds: 90
      initContainers: {{- include "squall.sidecar" $squall | nindent 8 }}
      volumes: {{- include "squall.volumes" $squall | nindent 8 }}
      containers:
        - name: agent
          image: {{ required "set agentImage" .Values.agentImage | quote }}
          env:
            - {name: CALENDAR_URL, value: "http://127.0.0.1:9101"}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app: {{ quote .Release.Name }}}
  ports:
    # Users' requests enter through task.http.listen.
    - {port: 80, targetPort: 9001}
