apiVersion: v2
name: sidecar-example
description: An agent's own chart, with squall in each of its pods
version: 0.1.0
dependencies:
  - {name: squall, version: 0.1.0, repository: file://../squall}
