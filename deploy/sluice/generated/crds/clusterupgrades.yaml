# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterupgrades.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: ClusterUpgrade
    plural: clusterupgrades
    shortNames:
      - supg
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Version
          type: string
          jsonPath: .spec.version
        - name: Channel
          type: string
          jsonPath: .spec.channel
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
                  description: Whether a new revision replaces the rollout under way, or waits for it. Default Supersede, or Queue with a channel.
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
                      - RemovedApiInUse
                      - RemovedApiInRelease
                      - ChartIncompatible
                      - BudgetAllowsNoDisruption
                      - OverlappingBudgets
                      - BarePod
                      - LocalData
                      - FitsNowhere
                      - SelectsOldPool
                      - PoolUnsupported
                      - UnmanagedNodes
                      - UnmanagedNodesTooOld
                      - ImagePinned
                      - FullUpgradeRequired
                version:
                  description: The version to reach, in quotes. "1.34" means its newest patch, and "1.34.3" the provider's newest build of that.
                  type: string
                  pattern: ^v?1\.(\d{1,3})(?:\.(\d{1,4})([-+][\w.+-]{1,60})?)?$
                channel:
                  description: What to follow in place of version. Patch is the newest patch of each cluster's minor version, Rapid the newest version, Stable the minor version before that, and NodeImage each pool's newest image.
                  type: string
                  enum:
                    - Patch
                    - Stable
                    - Rapid
                    - NodeImage
                soakFrom:
                  description: Whether a stage's soak starts after its control planes, or after its nodes. Default ControlPlane, or Nodes for NodeImage.
                  type: string
                  enum:
                    - ControlPlane
                    - Nodes
                nodePools:
                  description: The first entry that matches a pool applies. Entries are upgraded in order, and the pools of one entry side by side. Other pools roll last.
                  type: array
                  items:
                    type: object
                    properties:
                      names:
                        description: The pools that this entry is for, by their names before any blue-green upgrade. A Karpenter NodePool is karpenter/NAME. By default, all remaining pools.
                        minItems: 1
                        type: array
                        items:
                          type: string
                          minLength: 1
                      strategy:
                        description: How the nodes are replaced. The default is Drift for Karpenter, NativeBlueGreen for an AKS pool that is set to it, and otherwise Rolling.
                        type: string
                        enum:
                          - Rolling
                          - BlueGreen
                          - NativeBlueGreen
                          - Drift
                      rolling:
                        description: Settings for the Rolling strategy. By default the pool keeps its own.
                        type: object
                        properties:
                          maxSurge:
                            x-kubernetes-int-or-string: true
                          maxUnavailable:
                            x-kubernetes-int-or-string: true
                      blueGreen:
                        description: Settings for the blue-green strategies.
                        type: object
                        properties:
                          drainBatchSize:
                            description: "How many nodes to drain at once: a number, or a percentage of blue that rounds up. Default 10%."
                            x-kubernetes-int-or-string: true
                          drainTimeout:
                            description: How long one node's drain may take, up to 24h. Default 30m.
                            type: string
                          batchSoak:
                            description: How long to soak after each batch, up to 24h. Default 15m.
                            type: string
                          finalSoak:
                            description: How long to soak before blue is deleted, up to 7d, or 6d with NativeBlueGreen. Default 1h.
                            type: string
                          provisionTimeout:
                            description: How long green may take to become Ready, up to 24h. Default 30m.
                            type: string
                          undrainableNodeBehavior:
                            description: Whether a node that cannot be drained fails the cluster, or is set aside. Default Fail.
                            type: string
                            enum:
                              - Fail
                              - Quarantine
                          maxBlockedNodes:
                            description: How many nodes may be quarantined. Default 1.
                            x-kubernetes-int-or-string: true
                          drainTimeoutInMinutes:
                            description: Only for files. A hub refuses it.
                            type: integer
                            minimum: 1
                            maximum: 1440
                            x-kubernetes-validations:
                              - rule: "false"
                                message: a hub cannot read local files; apply the output of sluice render instead
                          batchSoakDurationInMinutes:
                            description: Only for files. A hub refuses it.
                            type: integer
                            minimum: 0
                            maximum: 1440
                            x-kubernetes-validations:
                              - rule: "false"
                                message: a hub cannot read local files; apply the output of sluice render instead
                          finalSoakDurationInMinutes:
                            description: Only for files. A hub refuses it.
                            type: integer
                            minimum: 0
                            maximum: 10080
                            x-kubernetes-validations:
                              - rule: "false"
                                message: a hub cannot read local files; apply the output of sluice render instead
                      drift:
                        description: Settings for the Drift strategy.
                        type: object
                        properties:
                          batchSize:
                            description: "How many nodes Karpenter may replace in one batch: a number, or a percentage that rounds up. Default 10%."
                            x-kubernetes-int-or-string: true
                          batchSoak:
                            description: How long to soak after each batch, up to 24h. Default 5m.
                            type: string
                          batchTimeout:
                            description: How long a batch may take before the cluster stalls or fails, up to 24h. Default 30m.
                            type: string
              required:
                - clusterSelector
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
