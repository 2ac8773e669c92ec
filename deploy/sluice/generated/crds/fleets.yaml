# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleets.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Fleet
    plural: fleets
    shortNames:
      - flt
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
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
                levels:
                  description: The labels that every member must have, outermost first, each with its allowed values.
                  type: array
                  items:
                    type: object
                    properties:
                      label:
                        type: string
                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                      values:
                        minItems: 1
                        type: array
                        items:
                          type: string
                          pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                    required:
                      - label
                      - values
                maintenancePolicy:
                  description: The MaintenancePolicy of the members that name none.
                  type: string
                  maxLength: 53
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                vars:
                  description: Variables that the members inherit. A member's own are merged over them.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
