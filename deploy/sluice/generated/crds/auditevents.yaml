# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: auditevents.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: AuditEvent
    plural: auditevents
    shortNames: []
    categories: []
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Time
          type: string
          jsonPath: .spec.time
        - name: Actor
          type: string
          jsonPath: .spec.actor
        - name: Action
          type: string
          jsonPath: .spec.action
        - name: Object
          type: string
          jsonPath: .spec.object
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
                id:
                  description: The event of a control has an id, so that it is stored only once.
                  type: string
                  pattern: ^([0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[1-8][0-9a-fA-F]{3}-[89abAB][0-9a-fA-F]{3}-[0-9a-fA-F]{12}|00000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff)$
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
                clusters:
                  description: The failed clusters behind a halt, a retry or a rollback.
                  type: array
                  items:
                    type: string
                reason:
                  type: string
              required:
                - time
                - actor
                - action
                - object
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: cannot be changed
