# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: taintpolicies.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: TaintPolicy
    plural: taintpolicies
    shortNames:
      - stp
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Sequence
          type: string
          jsonPath: .spec.sequence
        - name: Revision
          type: integer
          jsonPath: .status.revision
        - name: State
          type: string
          jsonPath: .status.state
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: Owner
          type: string
          jsonPath: .spec.owner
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
                clusterSelector:
                  type: object
                  description: The clusters that get the change. {} means every cluster.
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                        pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            items:
                              type: string
                              pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                        required:
                          - key
                          - operator
                    cel:
                      description: A CEL expression over `cluster.name` and `cluster.labels`. If it reads a label that a cluster lacks, it does not select that cluster.
                      type: string
                sequence:
                  description: The Sequence to follow. Without one, all clusters are in a single stage, named "all".
                  type: string
                  maxLength: 53
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                promoteThrough:
                  description: The last stage that the change may reach. By default it reaches all.
                  type: string
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                onFailure:
                  description: "What to roll back after a failure: the failed clusters, all clusters or nothing. Default RollBackCluster."
                  type: string
                  enum:
                    - RollBackCluster
                    - RollBackAll
                    - Halt
                onNewRevision:
                  description: Whether a new revision replaces the rollout under way, or waits for it. Default Supersede.
                  type: string
                  enum:
                    - Supersede
                    - Queue
                timeout:
                  description: How long a cluster may go without progress toward health, or be unhealthy during a soak. For charts, it also limits each Helm hook. Default 5m.
                  type: string
                gates:
                  description: Gates for every stage, in addition to the stage's own.
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      prometheus:
                        description: Checks the result of a Prometheus query.
                        type: object
                        properties:
                          url:
                            type: string
                            minLength: 1
                            maxLength: 10000
                          inCluster:
                            description: The URL names a Service of the cluster that is checked, as http://NAME.NAMESPACE.svc:PORT, and is reached through that cluster's API server.
                            type: boolean
                          headers:
                            description: Headers to send. Put secret ones in credentials.
                            type: object
                            additionalProperties:
                              type: string
                              minLength: 1
                              maxLength: 10000
                          credentials:
                            description: A Secret with the key token, or username and password. A key such as header.X-Api-Key adds a header, and ca.crt, tls.crt and tls.key set up TLS.
                            type: object
                            properties:
                              secretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 53
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                required:
                                  - name
                            required:
                              - secretRef
                          query:
                            type: string
                            minLength: 1
                            maxLength: 10000
                            description: An instant query. The condition must be true for every series.
                        required:
                          - url
                          - query
                      http:
                        description: Checks the response to a GET request.
                        type: object
                        properties:
                          url:
                            type: string
                            minLength: 1
                            maxLength: 10000
                          inCluster:
                            description: The URL names a Service of the cluster that is checked, as http://NAME.NAMESPACE.svc:PORT, and is reached through that cluster's API server.
                            type: boolean
                          headers:
                            description: Headers to send. Put secret ones in credentials.
                            type: object
                            additionalProperties:
                              type: string
                              minLength: 1
                              maxLength: 10000
                          credentials:
                            description: A Secret with the key token, or username and password. A key such as header.X-Api-Key adds a header, and ca.crt, tls.crt and tls.key set up TLS.
                            type: object
                            properties:
                              secretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 53
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                required:
                                  - name
                            required:
                              - secretRef
                        required:
                          - url
                      job:
                        description: Runs a Job in the cluster, which must complete.
                        type: object
                        properties:
                          namespace:
                            type: string
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          spec:
                            type: object
                            description: The spec of a batch/v1 Job.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                          - namespace
                          - spec
                      cel:
                        description: Checks objects in the cluster. The condition must be true for each.
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            pattern: ^([a-z0-9][-a-z0-9.]*\/)?v\w+$
                          kind:
                            type: string
                            pattern: ^[A-Z]\w*$
                          namespace:
                            description: The namespace of the objects. By default, all namespaces.
                            type: string
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          name:
                            description: The name of a single object to check.
                            type: string
                            minLength: 1
                            maxLength: 10000
                          labelSelector:
                            description: Selects the objects as in kubectl, such as a=b,c!=d.
                            type: string
                            minLength: 1
                        required:
                          - apiVersion
                          - kind
                      condition:
                        description: A CEL expression that is true when all is well. For http, the default is any 2xx status.
                        type: string
                      interval:
                        description: The time between checks. Default 1m.
                        type: string
                      timeout:
                        description: How long one check may take. Default 30s, or 10m for a Job.
                        type: string
                      failureLimit:
                        description: How many failed checks to tolerate on one cluster. One more fails the cluster. Default 0.
                        type: integer
                        minimum: 0
                      passAfter:
                        description: Ends the soak early, once every gate that sets this has passed so many times on every cluster since it last failed.
                        type: integer
                        minimum: 1
                    required:
                      - name
                mode:
                  type: string
                  enum:
                    - Manage
                    - Observe
                  description: With Observe, Sluice reports what it would do and writes nothing. Default Manage.
                dependsOn:
                  description: Changes that must be done and healthy on a cluster before this one starts there.
                  type: array
                  items:
                    type: string
                    pattern: ^([a-z]+\/)?[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$
                after:
                  description: Changes that must pass their last stage, or the one in their promoteThrough, before a revision of this one starts.
                  type: array
                  items:
                    type: string
                    pattern: ^([a-z]+\/)?[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$
                acknowledge:
                  description: The codes of blockers that you accept. They then only warn, for later revisions too.
                  type: array
                  items:
                    type: string
                    enum:
                      - BarePod
                      - BudgetAllowsNoDisruption
                      - BudgetBroken
                      - BypassesScheduler
                      - EveryWorkerTainted
                      - FitsNowhere
                      - IntermediateEffect
                      - LocalData
                      - PodWouldReturn
                      - SystemDaemonSetLost
                      - SystemDaemonSetStranded
                      - SystemPodEvicted
                      - TemplateUnplaceable
                nodeSelector:
                  type: object
                  description: The nodes that get the taints; {} means every node.
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                        pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            items:
                              type: string
                              pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                        required:
                          - key
                          - operator
                taints:
                  minItems: 1
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                      value:
                        type: string
                        pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                      effect:
                        type: string
                        enum:
                          - PreferNoSchedule
                          - NoSchedule
                          - NoExecute
                    required:
                      - key
                      - effect
                owner:
                  description: Whom to ask about these taints.
                  type: string
                  maxLength: 100
                purpose:
                  description: Why the nodes have these taints.
                  type: string
                  maxLength: 500
                stepSoak:
                  description: How long the cluster must stay healthy after each step. Default 1m.
                  type: string
                batchSize:
                  description: How many nodes take the steps together. Default 25%; at most 200.
                  x-kubernetes-int-or-string: true
                drainTimeout:
                  description: How long a drain may take before the cluster shows as stalled. Nothing is forced. Default 30m.
                  type: string
                verify:
                  description: After each batch, ask the scheduler to place one pod that tolerates the taints and one that does not.
                  type: object
                  properties:
                    namespace:
                      description: The namespace of the probe pods. Default "default".
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    image:
                      description: An image for the probe pods, if admission rules require one. It is never pulled.
                      type: string
                      minLength: 1
              required:
                - clusterSelector
                - nodeSelector
                - taints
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
                revision:
                  type: integer
                state:
                  type: string
                  enum:
                    - Pending
                    - Progressing
                    - Paused
                    - Halted
                    - RollingBack
                    - RolledBack
                    - Cancelled
                    - Superseded
                    - Done
                lastSequence:
                  description: The stages that the withdrawal follows if the Sequence is deleted together with the change.
                  type: object
                  properties:
                    stages:
                      minItems: 1
                      maxItems: 50
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          selector:
                            description: A cluster is in the first stage that selects it. The last stage has no selector, and takes the rest.
                            type: object
                            properties:
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                    values:
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                    - key
                                    - operator
                              cel:
                                description: A CEL expression over `cluster.name` and `cluster.labels`. If it reads a label that a cluster lacks, it does not select that cluster.
                                type: string
                          soak:
                            description: How long the clusters must stay healthy before the stage passes, such as 4h, or 6bd for business days. Default 1m, and 0s for the last stage.
                            type: string
                          maxConcurrency:
                            description: "How many clusters are updated at once: a number, or a percentage that rounds up. Default 100%."
                            x-kubernetes-int-or-string: true
                          maxFailures:
                            description: "How many clusters may fail without halting the rollout: a number, or a percentage that rounds down. Default 0."
                            x-kubernetes-int-or-string: true
                          approval:
                            description: Each revision needs an approval before the stage opens.
                            type: boolean
                          allowEmpty:
                            description: The stage passes even if it has no cluster.
                            type: boolean
                          gates:
                            description: Up to 20 checks, which run on each cluster from when it is healthy until the stage has passed.
                            maxItems: 20
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                prometheus:
                                  description: Checks the result of a Prometheus query.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 10000
                                    inCluster:
                                      description: The URL names a Service of the cluster that is checked, as http://NAME.NAMESPACE.svc:PORT, and is reached through that cluster's API server.
                                      type: boolean
                                    headers:
                                      description: Headers to send. Put secret ones in credentials.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        minLength: 1
                                        maxLength: 10000
                                    credentials:
                                      description: A Secret with the key token, or username and password. A key such as header.X-Api-Key adds a header, and ca.crt, tls.crt and tls.key set up TLS.
                                      type: object
                                      properties:
                                        secretRef:
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                              maxLength: 53
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          required:
                                            - name
                                      required:
                                        - secretRef
                                    query:
                                      type: string
                                      minLength: 1
                                      maxLength: 10000
                                      description: An instant query. The condition must be true for every series.
                                  required:
                                    - url
                                    - query
                                http:
                                  description: Checks the response to a GET request.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 10000
                                    inCluster:
                                      description: The URL names a Service of the cluster that is checked, as http://NAME.NAMESPACE.svc:PORT, and is reached through that cluster's API server.
                                      type: boolean
                                    headers:
                                      description: Headers to send. Put secret ones in credentials.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        minLength: 1
                                        maxLength: 10000
                                    credentials:
                                      description: A Secret with the key token, or username and password. A key such as header.X-Api-Key adds a header, and ca.crt, tls.crt and tls.key set up TLS.
                                      type: object
                                      properties:
                                        secretRef:
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                              maxLength: 53
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          required:
                                            - name
                                      required:
                                        - secretRef
                                  required:
                                    - url
                                job:
                                  description: Runs a Job in the cluster, which must complete.
                                  type: object
                                  properties:
                                    namespace:
                                      type: string
                                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                    spec:
                                      type: object
                                      description: The spec of a batch/v1 Job.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                    - namespace
                                    - spec
                                cel:
                                  description: Checks objects in the cluster. The condition must be true for each.
                                  type: object
                                  properties:
                                    apiVersion:
                                      type: string
                                      pattern: ^([a-z0-9][-a-z0-9.]*\/)?v\w+$
                                    kind:
                                      type: string
                                      pattern: ^[A-Z]\w*$
                                    namespace:
                                      description: The namespace of the objects. By default, all namespaces.
                                      type: string
                                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                    name:
                                      description: The name of a single object to check.
                                      type: string
                                      minLength: 1
                                      maxLength: 10000
                                    labelSelector:
                                      description: Selects the objects as in kubectl, such as a=b,c!=d.
                                      type: string
                                      minLength: 1
                                  required:
                                    - apiVersion
                                    - kind
                                condition:
                                  description: A CEL expression that is true when all is well. For http, the default is any 2xx status.
                                  type: string
                                interval:
                                  description: The time between checks. Default 1m.
                                  type: string
                                timeout:
                                  description: How long one check may take. Default 30s, or 10m for a Job.
                                  type: string
                                failureLimit:
                                  description: How many failed checks to tolerate on one cluster. One more fails the cluster. Default 0.
                                  type: integer
                                  minimum: 0
                                passAfter:
                                  description: Ends the soak early, once every gate that sets this has passed so many times on every cluster since it last failed.
                                  type: integer
                                  minimum: 1
                              required:
                                - name
                          skipUnavailableAfter:
                            description: How long to wait for an unreachable or paused cluster before skipping it. By default, for ever.
                            type: string
                        required:
                          - name
                    maxObservationGap:
                      description: The longest gap in observing health that still counts toward a soak. Default 5m.
                      type: string
                  required:
                    - stages
                firstSeen:
                  description: When Sluice first saw each followed version for which the repository gives no time.
                  type: object
                  additionalProperties:
                    type: string
                    format: date-time
                reason:
                  type: string
                message:
                  type: string
                until:
                  type: string
                  format: date-time
                stages:
                  type: array
                  items:
                    type: object
                    properties:
                      scope:
                        type: string
                      name:
                        type: string
                      passed:
                        type: integer
                      candidate:
                        type: integer
                    required:
                      - scope
                      - name
              default:
                observedGeneration: -1
