# For a sandbox whose int-1 has the chart in istiod/ as release istiod-old, with the value revision: old.
apiVersion: sluice.dev/v1alpha1
kind: MeshMigration
metadata:
  name: istio
spec:
  clusterSelector: { matchLabels: { environment: Int } }
  from:
    revision: old
    release: { name: istiod-old, namespace: istio-system }
  to:
    revision: new
    helmCharts:
      - path: ./istiod
        releaseName: istiod-new
        releaseNamespace: istio-system
        values: { revision: new }
  fleets:
    - { name: default, strategy: Automatic }
  waves: { sizes: [1, 100%], soak: 1s } # minutes in a real fleet
  finalizeAfter: 2s # and days
