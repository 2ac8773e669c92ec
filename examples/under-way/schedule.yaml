apiVersion: sluice.dev/v1alpha1
kind: Sequence
metadata:
  name: patient
spec:
  stages:
    - name: dev
      selector: { matchLabels: { environment: Dev } }
      soak: 20s
    - name: int
      selector: { matchLabels: { environment: Int } }
      soak: 4h
    - name: ope
      approval: true
      maxConcurrency: 1
---
apiVersion: sluice.dev/v1alpha1
kind: MaintenancePolicy
metadata:
  name: paris-nights
spec:
  timeZone: Europe/Paris
  windows:
    - { start: "02:00", duration: 4h, recurrence: FREQ=DAILY }
