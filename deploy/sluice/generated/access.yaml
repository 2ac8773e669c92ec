# Written by "npm run generate" from the schemas in src/.
reading:
  - apiGroups:
      - sluice.dev
    resources:
      - pauses
      - notifiers
      - sources
      - maintenancepolicies
      - fleets
      - sequences
      - clusters
      - addons
      - clusterupgrades
      - meshmigrations
      - taintpolicies
      - rollouts
      - deliveries
      - contents
      - auditevents
      - auditbatches
    verbs:
      - get
      - list
      - watch
driving:
  - apiGroups:
      - sluice.dev
    resources:
      - rollouts
      - deliveries
      - contents
    verbs:
      - create
      - patch
      - delete
  - apiGroups:
      - sluice.dev
    resources:
      - auditevents
    verbs:
      - create
      - patch
      - delete
  - apiGroups:
      - sluice.dev
    resources:
      - auditbatches
    verbs:
      - create
      - delete
  - apiGroups:
      - sluice.dev
    resources:
      - pauses
      - notifiers
      - sources
      - maintenancepolicies
      - fleets
      - sequences
      - clusters
      - addons
      - clusterupgrades
      - meshmigrations
      - taintpolicies
    verbs:
      - create
      - patch
      - delete
  - apiGroups:
      - sluice.dev
    resources:
      - notifiers/status
      - sources/status
      - clusters/status
      - addons/status
      - clusterupgrades/status
      - meshmigrations/status
      - taintpolicies/status
      - rollouts/status
      - deliveries/status
    verbs:
      - patch
validated:
  - notifiers
  - sources
  - maintenancepolicies
  - fleets
  - sequences
  - clusters
  - addons
  - clusterupgrades
  - meshmigrations
  - taintpolicies
