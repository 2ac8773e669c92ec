apiVersion: sluice.dev/v1alpha1
kind: Addon
metadata:
  name: hello
spec:
  clusterSelector: {}
  sequence: standard
  helmCharts:
    - path: ./chart # or repositoryURL, chartName and chartVersion
      releaseName: hello
      releaseNamespace: hello
      valuesFiles: [values.yaml]
      overrides:
        - selector: { matchLabels: { environment: Ope } }
          valuesFiles:
            - values-ope.yaml
            - { path: "clusters/${{ cluster.name }}.yaml", optional: true }
