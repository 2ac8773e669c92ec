apiVersion: sluice.dev/v1alpha1
kind: Fleet
metadata:
  name: shops
spec:
  levels:
    - { label: environment, values: [Dev, Int, Ope] }
  vars:
    city: everywhere
