# The soaks are long enough to watch the blue nodes drain.
apiVersion: sluice.dev/v1alpha1
kind: ClusterUpgrade
metadata:
  name: kubernetes
spec:
  clusterSelector: {}
  sequence: patient
  version: "1.34"
  nodePools:
    - names: [system]
      rolling: { maxSurge: 1, maxUnavailable: 0 }
    - strategy: BlueGreen
      blueGreen: { drainBatchSize: 1, batchSoak: 10m, finalSoak: 30m }
