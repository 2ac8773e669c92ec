apiVersion: sluice.dev/v1alpha1
kind: Cluster
metadata:
  name: dev-1
  labels: { environment: Dev }
spec:
  fleet: shops
  connection: { context: dev-1 }
