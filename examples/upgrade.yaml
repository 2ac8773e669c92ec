# For a sandbox that was started with --version 1.33.4. Without the selector it takes the whole fleet.
apiVersion: sluice.dev/v1alpha1
kind: ClusterUpgrade
metadata:
  name: kubernetes
spec:
  clusterSelector: { matchLabels: { environment: Dev } }
  version: "1.34"
  nodePools:
    - names: [system]
      rolling: { maxSurge: 1, maxUnavailable: 0 }
    - strategy: BlueGreen
      blueGreen: { drainBatchSize: 50%, batchSoak: 2s, finalSoak: 3s }
