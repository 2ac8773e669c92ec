apiVersion: v1
kind: ResourceQuota
metadata:
  name: pods
spec:
  hard: { pods: "10" }
