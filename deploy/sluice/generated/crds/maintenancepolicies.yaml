# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: maintenancepolicies.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: MaintenancePolicy
    plural: maintenancepolicies
    shortNames:
      - mpol
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Zone
          type: string
          jsonPath: .spec.timeZone
        - name: OnClose
          type: string
          jsonPath: .spec.onClose
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                timeZone:
                  description: An IANA time zone. Default UTC.
                  type: string
                windows:
                  description: When work may start. Without any, it may at all times.
                  minItems: 1
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      start:
                        description: In timeZone. Default 02:00.
                        type: string
                        pattern: ^([01]?\d|2[0-3]):[0-5]\d$
                      duration:
                        description: Elapsed time, whatever the clocks do. Default 4h.
                        type: string
                      recurrence:
                        description: An RFC 5545 rule for the days on which it starts. Default FREQ=DAILY.
                        type: string
                        maxLength: 500
                      startDate:
                        description: The first day on which it may start. INTERVAL and COUNT count from here.
                        type: string
                allowShortWindows:
                  description: Accept windows under 4 contiguous hours. Not for GKE or AKS.
                  type: boolean
                onClose:
                  description: What work under way does at the close. Default Finish.
                  type: string
                  enum:
                    - Finish
                    - Pause
                exclusions:
                  description: An exclusion beats a window.
                  maxItems: 200
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      from:
                        type: string
                        description: A date means the start of that day in timeZone.
                        pattern: ^2[01]
                      until:
                        type: string
                        description: A date means the end of that day in timeZone.
                        pattern: ^2[01]
                      scope:
                        description: What may not happen. Default All.
                        type: string
                        enum:
                          - All
                          - NoMinorUpgrades
                          - NoMinorOrNodeUpgrades
                    required:
                      - name
                      - from
                      - until
                holidays:
                  description: Not business days.
                  maxItems: 1000
                  type: array
                  items:
                    type: string
                projectTo:
                  description: Other systems that Sluice keeps on this calendar.
                  type: array
                  items:
                    type: string
                    enum:
                      - provider
                      - sveltos
                      - karpenter
