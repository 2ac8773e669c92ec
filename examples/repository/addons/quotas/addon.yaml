apiVersion: sluice.dev/v1alpha1
kind: Addon
metadata:
  name: quotas
spec:
  clusterSelector: {}
  sequence: standard
  manifests:
    - path: ./base
      overrides:
        - { selector: { matchLabels: { environment: Ope } }, path: ./ope }
