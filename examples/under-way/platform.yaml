# Three addons that depend on one another. Each ConfigMap stands in for what a real one would install.
apiVersion: sluice.dev/v1alpha1
kind: Addon
metadata:
  name: policy
spec:
  clusterSelector: {}
  manifests:
    - inline: { apiVersion: v1, kind: ConfigMap, metadata: { name: policy, namespace: platform } }
---
apiVersion: sluice.dev/v1alpha1
kind: Addon
metadata:
  name: certificates
spec:
  clusterSelector: {}
  dependsOn: [policy]
  manifests:
    - inline: { apiVersion: v1, kind: ConfigMap, metadata: { name: certificates, namespace: platform } }
---
apiVersion: sluice.dev/v1alpha1
kind: Addon
metadata:
  name: ingress
spec:
  clusterSelector: {}
  sequence: patient
  dependsOn: [policy, certificates]
  gates:
    - name: configured
      cel: { apiVersion: v1, kind: ConfigMap, namespace: platform, name: ingress }
      condition: object.data.cluster != ""
  manifests:
    - inline:
        apiVersion: v1
        kind: ConfigMap
        metadata: { name: ingress, namespace: platform }
        data: { cluster: "${{ cluster.name }}" }
