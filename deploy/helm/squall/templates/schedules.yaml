{{- $name := include "squall.name" . }}
{{- range .Values.schedules }}
{{- if eq $.Values.mode "none" }}{{ fail "schedules need a gateway or sidecars to arm" }}{{ end }}
{{- include "squall.needsLedger" (list $ "to keep their results, schedules need") }}
{{- $declared := list }}
{{- range (fromYaml $.Values.config).experiments }}{{ $declared = append $declared (toString .name) }}{{ end }}
{{- if not (has .experiment $declared) }}
{{- fail (printf "config has no experiment called %q; it has: %s" .experiment (join ", " $declared)) }}
{{- end }}
{{- $slug := regexReplaceAll "[^a-z0-9]+" (lower .experiment) "-" }}
{{- /* The hash tells apart long names, and two schedules of one experiment. */}}
{{- $job := printf "%s-%s" (printf "%s-%s" $name $slug | trunc 47 | trimSuffix "-") (print .experiment " " .schedule | sha256sum | trunc 4) }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $job }}
  labels: {{- include "squall.labels" $ | nindent 4 }}
spec:
  schedule: {{ quote .schedule }}
  timeZone: {{ .timeZone | default "Etc/UTC" | quote }}
  suspend: {{ .suspend | default false }}
  concurrencyPolicy: Forbid
  # A fault that missed its time is skipped, and not injected when nobody expects it.
  startingDeadlineSeconds: 300
  jobTemplate:
    spec:
      # A retry would treat max_tasks more.
      backoffLimit: 0
      activeDeadlineSeconds: {{ .deadlineSeconds | default 3600 | int }}
      template:
        metadata:
          labels:
            {{- include "squall.labels" $ | nindent 12 }}
            squall/schedule: {{ $name }}
          annotations: {{ toJson $.Values.podAnnotations }}
        spec:
          {{- include "squall.podSpec" $ | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: arm
              command:
                - sh
                - -c
                - {{ $.Files.Get "arm-and-publish.sh" | toJson }}
                - arm-and-publish
              args:
                - {{ quote .experiment }}
                - {{ $name }}-admin:{{ $.Values.adminPort }}
                - {{ quote $.Values.publish.to }}
              resources: {{ toJson $.Values.jobResources }}
              {{- include "squall.project" $ | nindent 14 }}
              - {name: SQUALL_USER, value: cronjob/{{ $job }}}
              {{- if $.Values.publish.to }}
              {{- include "squall.secret" (list "SQUALL_TOKEN" $.Values.secrets.publishToken) | nindent 14 }}
              {{- end }}
          volumes: {{- include "squall.volumes" $ | nindent 12 }}
{{- end }}
