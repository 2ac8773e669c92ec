apiVersion: sluice.dev/v1alpha1
kind: Source
metadata:
  name: platform
spec:
  git:
    url: https://git.example.com/platform/fleet.git
    # secretRef: { name: git-login }
  paths: [fleet, addons]
  recursive: true
  prune: true
  # decryption: { secretRef: { name: sops-keys } }
  # webhook: { secretRef: { name: git-hook } }
  # commitStatus: { provider: github, secretRef: { name: git-login } }
