# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notifiers.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Notifier
    plural: notifiers
    shortNames: []
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: State
          type: string
          jsonPath: .status.state
        - name: Pending
          type: integer
          jsonPath: .status.pending
        - name: Reason
          type: string
          jsonPath: .status.reason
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
                webhook:
                  description: Post JSON, signed as Standard Webhooks specifies.
                  type: object
                  properties:
                    urlFrom:
                      type: object
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        key:
                          type: string
                          pattern: ^[-\w.]{1,253}$
                      required:
                        - name
                        - key
                    signingKeyFrom:
                      type: object
                      description: "A Secret with the signing key: whsec_ and at least 24 bytes in base64. To rotate it, put the old and the new key on separate lines, and both sign."
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        key:
                          type: string
                          pattern: ^[-\w.]{1,253}$
                      required:
                        - name
                        - key
                  required:
                    - urlFrom
                    - signingKeyFrom
                slack:
                  description: Post to an incoming webhook of Slack.
                  type: object
                  properties:
                    urlFrom:
                      type: object
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        key:
                          type: string
                          pattern: ^[-\w.]{1,253}$
                      required:
                        - name
                        - key
                  required:
                    - urlFrom
                events:
                  description: The events to send. By default, all.
                  minItems: 1
                  maxItems: 200
                  type: array
                  items:
                    type: string
                    enum:
                      - AdvanceNotice
                      - ApprovalNeeded
                      - Halted
                      - Stalled
                      - RollingBack
                      - RolledBack
                      - Completed
                      - Degraded
                      - Recovered
                changes:
                  description: The changes to report on, such as addon/podinfo or addon/*. By default, all.
                  minItems: 1
                  maxItems: 200
                  type: array
                  items:
                    type: string
                    pattern: ^[a-z]+\/(\*|[a-z0-9][-a-z0-9.]{0,52})$
                scopes:
                  description: The fleets whose mesh migrations to report on. Add "all" to get the other kinds of change too.
                  minItems: 1
                  maxItems: 200
                  type: array
                  items:
                    type: string
                    maxLength: 53
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                state:
                  type: string
                  enum:
                    - Ready
                    - Sending
                    - Failing
                reason:
                  type: string
                message:
                  type: string
                until:
                  type: string
                  format: date-time
                pending:
                  type: integer
                lastDelivered:
                  type: string
                  format: date-time
                outbox:
                  description: The notifications that the receiver has yet to accept, in order.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                      type:
                        type: string
                        enum:
                          - AdvanceNotice
                          - ApprovalNeeded
                          - Halted
                          - Stalled
                          - RollingBack
                          - RolledBack
                          - Completed
                          - Degraded
                          - Recovered
                          - Test
                      timestamp:
                        type: string
                        format: date-time
                      data:
                        type: object
                        properties:
                          title:
                            type: string
                          message:
                            type: string
                          change:
                            type: string
                          revision:
                            type: integer
                          scope:
                            type: string
                          summary:
                            type: string
                          commit:
                            type: object
                            description: The commit that caused the revision.
                            properties:
                              id:
                                type: string
                                description: The hash of a Git commit, or the digest of an OCI artifact.
                              author:
                                type: string
                              subject:
                                description: The first line of its message.
                                type: string
                              source:
                                type: string
                                description: The name of the Source.
                            required:
                              - id
                              - source
                          stage:
                            type: string
                          count:
                            description: How many clusters the notification is about.
                            type: integer
                          clusters:
                            description: The first five of those clusters.
                            type: array
                            items:
                              type: string
                          earliestStart:
                            type: string
                            format: date-time
                        required:
                          - title
                    required:
                      - id
                      - type
                      - timestamp
                      - data
                noted:
                  description: For each Rollout, the events that have already been queued.
                  type: object
                  additionalProperties:
                    type: object
                    additionalProperties:
                      type: number
              default:
                observedGeneration: -1
