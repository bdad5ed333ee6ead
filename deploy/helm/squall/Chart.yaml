apiVersion: v2
name: squall
description: Chaos testing for AI agents, as a shared gateway or a sidecar
version: 0.1.0
appVersion: 0.1.0
# For sidecar containers, and for a preStop hook that sleeps.
kubeVersion: ">=1.30.0-0"
