# An image built from deploy/Containerfile, with its tag or digest. Required.
image: ""

# gateway: a Deployment that all of the agent's pods call.
# sidecar: a container that your own chart adds to the agent's pods.
# none: neither, as for a commons alone.
mode: gateway

# The text of squall.yaml: --set-file config=squall.yaml
config: ""
# Files to put beside it, by name: squall.accepted.yaml, a payload, a script.
files: {}

# Keys of Secrets that you make. No secret passes through Helm.
secrets:
  adminToken: {name: squall, key: admin-token}
  # A postgresql:// URL. With no name, each pod has its own SQLite ledger, which ends with it.
  ledger: {name: "", key: ledger}
  # For publish.to.
  publishToken: {name: squall, key: publish-token}

# Variables for the file, as a container takes them.
env: []
envFrom: []
# For certificates and the like. Every squall container gets the mounts.
volumes: []
volumeMounts: []

adminPort: 7373
threads: 1
drainSeconds: 30
# There is no CPU limit, as throttling would delay the agent's calls.
resources:
  requests: {cpu: 100m, memory: 64Mi}
  limits: {memory: 512Mi}

gateway:
  replicas: 1
  # NetworkPolicy peers. Once allowFrom has one, only they may use the listeners, and only
  # adminFrom and the schedules may use the admin API.
  allowFrom: []
  adminFrom: []

# Recurring experiments, one CronJob each:
#   - experiment: calendar-down
#     schedule: "0 10 * * 1-5"
#     timeZone: Etc/UTC
#     deadlineSeconds: 3600
#     suspend: false
schedules: []
jobResources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 512Mi}

publish:
  # A commons, or a project's page in one, to which each scheduled run is sent.
  to: ""

commons:
  enabled: false
  replicas: 1
  port: 7374
  # The project for the runs that the gateways store in the ledger.
  project: default
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}

# Added to the chart's pods: nodeSelector, tolerations, imagePullSecrets and so on.
podSpec: {}
podAnnotations: {}
