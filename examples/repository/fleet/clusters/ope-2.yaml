apiVersion: sluice.dev/v1alpha1
kind: Cluster
metadata:
  name: ope-2
  labels: { environment: Ope }
spec:
  fleet: shops
  connection: { context: ope-2 }
  vars: { city: Santiago }
