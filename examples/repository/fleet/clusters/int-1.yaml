apiVersion: sluice.dev/v1alpha1
kind: Cluster
metadata:
  name: int-1
  labels: { environment: Int }
spec:
  fleet: shops
  connection: { context: int-1 }
