apiVersion: sluice.dev/v1alpha1
kind: Addon
metadata:
  name: hello
spec:
  clusterSelector: {}
  sequence: standard
  timeout: 15s # to become healthy; the default is 5m
  helmCharts:
    - path: ./chart
      releaseName: hello
      releaseNamespace: hello
      values:
        greeting: Hello from ${{ cluster.name }}
      overrides:
        - selector: { matchLabels: { environment: Ope } }
          values: { replicas: 3 }
