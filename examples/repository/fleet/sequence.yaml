apiVersion: sluice.dev/v1alpha1
kind: Sequence
metadata:
  name: standard
spec:
  stages:
    - name: dev
      selector: { matchLabels: { environment: Dev } }
      soak: 5s # hours or days in a real fleet
    - name: int
      selector: { matchLabels: { environment: Int } }
      soak: 5s
    - name: ope # the last stage takes every other cluster
      approval: true
      maxConcurrency: 1
