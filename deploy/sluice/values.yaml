image:
  repository: sluice # none is published; build deploy/Dockerfile and push it where the hub can pull from
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2 # each works on a share of the clusters, and one of them leads
parallel: 16 # clusters that each replica writes to at once
leaseDuration: 15s # how long the others wait before they take over from a replica that has died
logLevel: info

# A Secret whose key "kubeconfig" holds the contexts that Clusters name. Clusters with a secretRef need none.
kubeconfigSecret: ""

api:
  hosts: [] # the DNS names under which it is reached, beside those of its Service
  # Of type kubernetes.io/tls. Without it Sluice issues its own certificate, whose authority is in the ConfigMap sluice-ca.
  tlsSecret: ""
  plainHTTP: false # no TLS; only where a mesh or the network encrypts the traffic to the pods
  oidc:
    issuer: ""
    clientId: ""
    clientSecretName: "" # a Secret with the key clientSecret, if the provider requires one
    roles: [] # GROUP=viewer, GROUP=member:FLEET or GROUP=operator
    groupsClaim: groups
    usernameClaim: sub
    scopes: [] # beside openid; by default profile, email, and groups if the provider offers it

webhook:
  url: "" # only for a "sluice serve" outside the hub: https://HOST:PORT/validate

monitoring: # for the Prometheus Operator
  serviceMonitor: false
  prometheusRule: false # holds alerts.yaml
  labels: {} # by which your Prometheus selects the two
  tlsConfig: {} # of the ServiceMonitor; by default it trusts the ConfigMap sluice-ca, unless api.tlsSecret is set

serviceAccount:
  annotations: {}

# In MiB. The memory limit is the sum of all that can run at once; see docs/operating/hub.md#memory.
serverMemory: 2048 # for Sluice's own process, which needs about 2.5 for each cluster
helmMemory: 128 # for each helm process of a rollout
planMemory: 512 # for each plan through the API
tmpSize: 512 # for /tmp, which is in memory and holds the charts that helm is working on
resources:
  requests: { cpu: 250m, memory: 512Mi }
  limits: {} # a memory limit here must be at least that sum

env: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
