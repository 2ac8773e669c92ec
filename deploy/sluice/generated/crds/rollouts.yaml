# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Rollout
    plural: rollouts
    shortNames:
      - sro
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Change
          type: string
          jsonPath: .spec.change
        - name: Revision
          type: integer
          jsonPath: .spec.revision
        - name: Scope
          type: string
          jsonPath: .spec.scope
        - name: State
          type: string
          jsonPath: .status.state
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: Content
          type: string
          jsonPath: .spec.summary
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
                change:
                  type: string
                revision:
                  type: integer
                  minimum: 1
                scope:
                  type: string
                fingerprint:
                  type: string
                  description: A digest of what the user asked to be delivered, and to whom.
                summary:
                  type: string
                changed:
                  description: What differs from the revision before, in one line. It is set only if both have the same summary.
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
                artifacts:
                  description: The charts, versions and other things that the revision delivers.
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                      name:
                        type: string
                      version:
                        type: string
                    required:
                      - kind
                kubernetes:
                  description: The versions of Kubernetes that it needs, or upgrades to.
                  type: object
                  properties:
                    requires:
                      description: The versions that it runs on. For each release, the last entry that selects a cluster applies.
                      type: array
                      items:
                        type: object
                        properties:
                          release:
                            description: Without a release, the ranges are for the whole change.
                            type: string
                          chart:
                            type: string
                          selector:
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
                          ranges:
                            type: array
                            description: All of them must hold.
                            items:
                              type: string
                        required:
                          - ranges
                    upgrade:
                      description: The version that it upgrades control planes to. Where locations differ, this is the oldest.
                      type: object
                      properties:
                        goal:
                          description: Without a goal, each cluster gets the step of its own minor version.
                          type: string
                        steps:
                          type: array
                          description: The patch that is used for each minor version.
                          items:
                            type: string
                      required:
                        - steps
                content:
                  description: The digest of the resolved content. A withdrawal or an edit has none.
                  type: string
                clusterSelector:
                  description: A withdrawal has none, and so selects no cluster.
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
                followed:
                  description: Sluice made the revision by itself, for a version that the change follows.
                  type: boolean
                uses:
                  description: The Secrets and labels that its content reads.
                  type: array
                  items:
                    type: object
                    properties:
                      selector:
                        description: The clusters that this part applies to. Default all.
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
                      expressions:
                        description: The CEL in its placeholders.
                        type: array
                        items:
                          type: string
                      secrets:
                        description: The keys of Secrets that it reads, each as NAME/KEY. NAME may have placeholders.
                        type: array
                        items:
                          type: string
                      optionalSecrets:
                        description: Those that need not exist, in the same form.
                        type: array
                        items:
                          type: string
                secrets:
                  description: For each NAME/KEY, the version of the Secret that it delivers.
                  type: object
                  additionalProperties:
                    type: string
                edit:
                  description: It delivers edited Secrets, labels or variables, and each cluster keeps the content that it has.
                  type: object
                  properties:
                    labels:
                      type: array
                      description: The labels that were edited. Their values are in the Deliveries.
                      items:
                        type: string
                    vars:
                      description: The variables that were edited, likewise.
                      type: array
                      items:
                        type: string
                    supersedes:
                      type: array
                      description: The unfinished edits of the same inputs, which this one includes.
                      items:
                        type: integer
                  required:
                    - labels
                    - supersedes
                paused:
                  description: Start no more clusters, stop the soak, and stop work at its next safe point.
                  type: boolean
                cancelled:
                  description: End the rollout. Clusters keep what they have.
                  type: boolean
                approved:
                  description: Stages that a person has approved.
                  type: array
                  items:
                    type: string
                completed:
                  description: Stages whose soak was ended early; with force, without waiting for their clusters.
                  type: array
                  items:
                    type: object
                    properties:
                      stage:
                        type: string
                      pass:
                        type: string
                      force:
                        type: boolean
                    required:
                      - stage
                      - pass
                retries:
                  description: Raise it to try the failed clusters again.
                  type: integer
                  minimum: 0
                expedite:
                  description: This revision does not wait for maintenance windows. Its approvals and gates stay.
                  type: object
                  properties:
                    reason:
                      type: string
                      minLength: 1
                    ignoreExclusions:
                      type: boolean
                    soak:
                      description: No stage soaks for longer than this.
                      type: string
                    from:
                      description: The stages before this one pass at once, and catch up beside it.
                      type: string
                  required:
                    - reason
                rollback:
                  description: "Take this revision back: to the one in `to`, or else to each cluster's last good revision."
                  type: object
                  properties:
                    to:
                      type: integer
                      minimum: 1
                again:
                  description: What this revision delivers goes out once more, as a new revision.
                  type: boolean
              required:
                - change
                - revision
                - scope
                - fingerprint
                - summary
              x-kubernetes-validations:
                - rule: "has(self.change) ? has(oldSelf.change) && self.change == oldSelf.change : !has(oldSelf.change)"
                  message: change cannot be changed; only the controls of a Rollout can
                - rule: "has(self.revision) ? has(oldSelf.revision) && self.revision == oldSelf.revision : !has(oldSelf.revision)"
                  message: revision cannot be changed; only the controls of a Rollout can
                - rule: "has(self.scope) ? has(oldSelf.scope) && self.scope == oldSelf.scope : !has(oldSelf.scope)"
                  message: scope cannot be changed; only the controls of a Rollout can
                - rule: "has(self.fingerprint) ? has(oldSelf.fingerprint) && self.fingerprint == oldSelf.fingerprint : !has(oldSelf.fingerprint)"
                  message: fingerprint cannot be changed; only the controls of a Rollout can
                - rule: "has(self.summary) ? has(oldSelf.summary) && self.summary == oldSelf.summary : !has(oldSelf.summary)"
                  message: summary cannot be changed; only the controls of a Rollout can
                - rule: "has(self.content) ? has(oldSelf.content) && self.content == oldSelf.content : !has(oldSelf.content)"
                  message: content cannot be changed; only the controls of a Rollout can
                - rule: "has(self.clusterSelector) ? has(oldSelf.clusterSelector) && self.clusterSelector == oldSelf.clusterSelector : !has(oldSelf.clusterSelector)"
                  message: clusterSelector cannot be changed; only the controls of a Rollout can
                - rule: "has(self.edit) ? has(oldSelf.edit) && self.edit == oldSelf.edit : !has(oldSelf.edit)"
                  message: edit cannot be changed; only the controls of a Rollout can
                - rule: "!has(oldSelf.rollback) || has(self.rollback)"
                  message: a rollback cannot be removed; edit the change to roll out a new revision
                - rule: "!has(self.rollback) || !has(self.rollback.to) || self.rollback.to < self.revision"
                  message: rollback.to must be an earlier revision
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
                    - Pending
                    - Progressing
                    - Paused
                    - Halted
                    - RollingBack
                    - RolledBack
                    - Cancelled
                    - Superseded
                    - Done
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
                      name:
                        type: string
                      pass:
                        type: string
                        description: The name of the phase.
                      state:
                        type: string
                        enum:
                          - Pending
                          - AwaitingApproval
                          - Progressing
                          - Soaking
                          - Blocked
                          - Halted
                          - Done
                      start:
                        type: string
                        format: date-time
                      end:
                        type: string
                        format: date-time
                      soak:
                        type: object
                        properties:
                          start:
                            type: string
                            format: date-time
                          elapsedMs:
                            type: number
                          observedAt:
                            description: Health has held since this time, which elapsedMs does not include yet.
                            type: string
                            format: date-time
                          end:
                            description: The soak has elapsed, and each cluster is being read once more.
                            type: string
                            format: date-time
                        required:
                          - start
                          - elapsedMs
                      unasked:
                        description: The stage had no cluster, and opened without its approval. A cluster that joins needs that approval.
                        type: boolean
                      reason:
                        type: string
                      message:
                        type: string
                      until:
                        type: string
                        format: date-time
                    required:
                      - name
                      - pass
                      - state
                halt:
                  type: object
                  properties:
                    stage:
                      type: string
                    failed:
                      type: integer
                      description: The most clusters seen failed. Removing a failed cluster does not lift the halt.
                    retries:
                      type: integer
                      description: spec.retries at the time; a higher one lifts the halt.
                    rollBackAll:
                      type: boolean
                    calledOff:
                      description: Nothing failed. The halt is lifted with the deferral or the rollback.
                      type: boolean
                  required:
                    - stage
                    - failed
                    - retries
                    - rollBackAll
                degradation:
                  description: The last period in which clusters were failed or unhealthy at this revision, after their stage passed.
                  type: object
                  properties:
                    start:
                      type: string
                      format: date-time
                    report:
                      description: What receivers of notifications were last told.
                      type: object
                      properties:
                        time:
                          type: string
                          format: date-time
                        count:
                          type: integer
                        clusters:
                          type: array
                          description: The first few of them.
                          items:
                            type: string
                        message:
                          description: What is wrong with the first.
                          type: string
                      required:
                        - time
                        - count
                        - clusters
                    clearSince:
                      description: No cluster has been degraded since this time.
                      type: string
                      format: date-time
                    end:
                      type: string
                      format: date-time
                  required:
                    - start
                ending:
                  description: How the clusters stood when the rollout ended, or was replaced.
                  type: object
                  properties:
                    time:
                      type: string
                      format: date-time
                    stages:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          pass:
                            type: string
                          counts:
                            type: object
                            description: The stage's clusters, by state.
                            additionalProperties:
                              type: integer
                        required:
                          - name
                          - pass
                          - counts
                    failed:
                      description: The clusters on which the revision had failed.
                      type: object
                      properties:
                        count:
                          type: integer
                        first:
                          type: array
                          description: The first few of them.
                          items:
                            type: object
                            properties:
                              cluster:
                                type: string
                              stage:
                                type: string
                              message:
                                type: string
                            required:
                              - cluster
                              - stage
                              - message
                      required:
                        - count
                        - first
                  required:
                    - time
                    - stages
                noticeGiven:
                  description: When the notice period began.
                  type: string
                  format: date-time
                aside:
                  description: "The rollout is inactive: its scope is withheld, or has no cluster."
                  type: boolean
              default:
                observedGeneration: -1
