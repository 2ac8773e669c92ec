# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: auditbatches.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: AuditBatch
    plural: auditbatches
    shortNames: []
    categories: []
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: From
          type: string
          jsonPath: .spec.from
        - name: To
          type: string
          jsonPath: .spec.to
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                writer:
                  type: string
                  description: A random name of the process that wrote the batch.
                from:
                  type: string
                  description: The time of the oldest event.
                  format: date-time
                to:
                  type: string
                  description: The time of the newest event.
                  format: date-time
                events:
                  minItems: 1
                  maxItems: 500
                  type: array
                  items:
                    type: object
                    properties:
                      time:
                        type: string
                        format: date-time
                      actor:
                        type: string
                      action:
                        type: string
                      object:
                        type: string
                        description: A change such as addon/policy, or a resource such as cluster/dev-1.
                      revision:
                        type: integer
                      scope:
                        description: The scope, if the change has several.
                        type: string
                      pass:
                        description: The phase, if the change has several.
                        type: string
                      stage:
                        type: string
                      cluster:
                        type: string
                      reason:
                        type: string
                      serial:
                        type: integer
                        description: Its place among all the events of the writer.
                        minimum: 0
                    required:
                      - time
                      - actor
                      - action
                      - object
                      - serial
              required:
                - writer
                - from
                - to
                - events
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: cannot be changed
