apiVersion: sluice.dev/v1alpha1
kind: Cluster
metadata:
  name: ope-1
  labels: { environment: Ope }
spec:
  fleet: shops
  connection: { context: ope-1 }
  vars: { city: Paris }
