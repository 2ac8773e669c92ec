# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deliveries.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Delivery
    plural: deliveries
    shortNames:
      - dlv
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
        - name: Cluster
          type: string
          jsonPath: .spec.cluster
        - name: State
          type: string
          jsonPath: .status.state
        - name: Wanted
          type: integer
          jsonPath: .status.wanted.revision
        - name: Applied
          type: integer
          jsonPath: .status.applied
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
                change:
                  type: string
                cluster:
                  type: string
                skip:
                  description: That revision does not wait for this cluster, or count its failure.
                  type: object
                  properties:
                    revision:
                      type: integer
                    leaveOut:
                      description: The cluster does not start before its stage has passed, even if it could.
                      type: boolean
                  required:
                    - revision
                retries:
                  description: Raise it to try again after a failure.
                  type: integer
                  minimum: 0
                redeliver:
                  description: Raising retries delivers the revision again even if it was finished.
                  type: boolean
                completed:
                  description: Ends the soak that status.work.soak names.
                  type: string
                approveRemoval:
                  description: Approves the removal whose status.removal.since is this time.
                  type: string
                  format: date-time
                edits:
                  description: The skip and the retries for the rollout of each edit.
                  type: array
                  items:
                    type: object
                    properties:
                      skip:
                        description: That revision does not wait for this cluster, or count its failure.
                        type: object
                        properties:
                          revision:
                            type: integer
                          leaveOut:
                            description: The cluster does not start before its stage has passed, even if it could.
                            type: boolean
                        required:
                          - revision
                      retries:
                        description: Raise it to try again after a failure.
                        type: integer
                        minimum: 0
                      revision:
                        type: integer
                    required:
                      - revision
                labels:
                  description: The cluster's labels and variables when revisions were made, oldest first.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: integer
                        description: It holds for this revision and later ones, up to the next snapshot.
                      labels:
                        type: object
                        additionalProperties:
                          type: string
                          pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                      vars:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                      - revision
                      - labels
                labelEdits:
                  description: How the labels and variables have been edited since.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: integer
                        description: The Rollout that carries it.
                      fingerprint:
                        type: string
                        description: That of the Rollout. This record is written first, and is void without it.
                      set:
                        type: object
                        additionalProperties:
                          type: string
                          pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                      removed:
                        type: array
                        items:
                          type: string
                      vars:
                        type: object
                        properties:
                          set:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          removed:
                            type: array
                            items:
                              type: string
                        required:
                          - set
                          - removed
                    required:
                      - revision
                      - fingerprint
                      - set
                      - removed
              required:
                - change
                - cluster
              x-kubernetes-validations:
                - rule: "has(self.change) ? has(oldSelf.change) && self.change == oldSelf.change : !has(oldSelf.change)"
                  message: change cannot be changed; only the controls of a Delivery can
                - rule: "has(self.cluster) ? has(oldSelf.cluster) && self.cluster == oldSelf.cluster : !has(oldSelf.cluster)"
                  message: cluster cannot be changed; only the controls of a Delivery can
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
                    - Waiting
                    - Working
                    - Stalled
                    - Unreachable
                    - Paused
                    - Disabled
                    - Skipped
                    - Failed
                    - RollingBack
                    - RolledBack
                    - Done
                reason:
                  type: string
                message:
                  type: string
                until:
                  type: string
                  format: date-time
                stage:
                  type: string
                identity:
                  description: The kube-system UID of the cluster that this status is about.
                  type: string
                vetting:
                  description: The result of the precheck for a revision that the cluster has yet to begin.
                  type: object
                  properties:
                    revision:
                      type: integer
                    state:
                      type: string
                      enum:
                        - Unfit
                        - Fit
                        - Announced
                        - Cleared
                      description: Cleared means that the cluster has been announced for long enough.
                    why:
                      type: object
                      properties:
                        reason:
                          type: string
                        message:
                          type: string
                        until:
                          type: string
                          format: date-time
                      required:
                        - reason
                        - message
                    announced:
                      type: object
                      properties:
                        clears:
                          type: string
                          format: date-time
                        why:
                          type: object
                          properties:
                            reason:
                              type: string
                            message:
                              type: string
                            until:
                              type: string
                              format: date-time
                          required:
                            - reason
                            - message
                      required:
                        - clears
                        - why
                  required:
                    - revision
                    - state
                wanted:
                  type: object
                  properties:
                    revision:
                      type: integer
                    pass:
                      type: integer
                      description: The index of the phase.
                    intent:
                      type: string
                      enum:
                        - Deliver
                        - Withdraw
                        - Restore
                    attempt:
                      type: integer
                    undoes:
                      description: The revision that a Restore takes back.
                      type: integer
                  required:
                    - revision
                    - pass
                    - intent
                    - attempt
                applied:
                  description: The last revision that was finished here.
                  type: integer
                lastGood:
                  description: The revision that a rollback of the wanted one returns to.
                  type: integer
                passed:
                  description: What the cluster last had that its stage had passed. A revision that gives the same needs no soak.
                  type: object
                  properties:
                    revision:
                      type: integer
                    digest:
                      type: string
                  required:
                    - revision
                    - digest
                work:
                  type: object
                  properties:
                    progress:
                      type: string
                      enum:
                        - Underway
                        - Stalled
                        - Finished
                        - Failed
                    start:
                      type: string
                      format: date-time
                    end:
                      type: string
                      format: date-time
                    slot:
                      type: boolean
                      description: Whether the work counts toward the stage's maxConcurrency.
                    safePoint:
                      type: boolean
                    exempt:
                      description: The work was admitted outside a window, to install what a new cluster lacks.
                      type: boolean
                    returnsNow:
                      description: An operator has asked for the withdrawn change back at once, so no window or exclusion holds the work.
                      type: boolean
                    disruption:
                      description: How the present step disrupts the cluster, whether or not it has begun.
                      type: string
                      enum:
                        - None
                        - Workloads
                        - Restarts
                        - Nodes
                    disrupting:
                      description: That step has begun.
                      type: boolean
                    restartsApiServer:
                      description: That step may take the cluster's API server away for a time.
                      type: boolean
                    nodeLock:
                      description: The work holds the cluster's node lock.
                      type: boolean
                    soaking:
                      description: The cluster counts toward the soak although its work goes on.
                      type: boolean
                    impact:
                      type: string
                      enum:
                        - Workloads
                        - ControlPlanePatch
                        - NodeUpgrade
                        - MinorUpgrade
                    kubernetes:
                      description: How far an upgrade of Kubernetes has come.
                      type: object
                      properties:
                        version:
                          type: string
                          description: The control plane's version.
                        steps:
                          type: array
                          description: The versions that the control plane has yet to reach, in order.
                          items:
                            type: string
                        isAtStep:
                          description: The next action upgrades the control plane to the first of them.
                          type: boolean
                        from:
                          type: string
                          description: The control plane's version when the work began.
                      required:
                        - version
                        - steps
                        - from
                    half:
                      description: The work has reached the barrier of its stage (Between), or has crossed it (Second).
                      type: string
                      enum:
                        - Between
                        - Second
                    soak:
                      description: The name of a soak within the work that is under way.
                      type: string
                    soaksMs:
                      description: How long all the soaks within the work were expected to take when it began.
                      type: number
                    undoable:
                      type: boolean
                    objects:
                      description: "The cluster has a finalize blocker: it is finished, but not ready for a phase that cannot be undone."
                      type: boolean
                    health:
                      type: string
                      enum:
                        - Healthy
                        - Unhealthy
                        - Unknown
                    drifted:
                      description: Someone has changed what was delivered, which holds the soak.
                      type: boolean
                    unproven:
                      description: Nothing has run the revision here. With `Scheduled`, something will do so by itself.
                      type: string
                      enum:
                        - Idle
                        - Scheduled
                    gates:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          question:
                            type: string
                            description: A digest of what the gate asks.
                          result:
                            type: string
                            enum:
                              - Pending
                              - Passed
                              - Failed
                              - Inconclusive
                          message:
                            type: string
                          checks:
                            type: integer
                          passes:
                            type: integer
                            description: The checks that have passed since the last failure.
                          failures:
                            type: integer
                          dueAt:
                            type: string
                            format: date-time
                          checkedAt:
                            type: string
                            format: date-time
                        required:
                          - name
                          - question
                          - result
                          - checks
                          - passes
                          - failures
                          - dueAt
                    gating:
                      description: The combined result of the gates.
                      type: string
                      enum:
                        - Holding
                        - Passing
                        - Proven
                    lapse:
                      description: The time that the cluster has been unhealthy since it finished.
                      type: object
                      properties:
                        totalMs:
                          type: number
                        since:
                          type: string
                          format: date-time
                        last:
                          type: string
                          format: date-time
                      required:
                        - totalMs
                        - last
                    refresh:
                      description: Set while a finished revision is delivered again, to repair drift or for an Immediate Secret.
                      type: string
                      enum:
                        - Due
                        - Failed
                    digest:
                      description: Identifies what the finished work has given the cluster.
                      type: string
                    edit:
                      description: The rollout of an edit that this work is for. Default the wanted revision.
                      type: integer
                  required:
                    - progress
                    - start
                    - slot
                    - safePoint
                    - health
                note:
                  description: The latest report from the cluster's work.
                  type: object
                  properties:
                    reason:
                      type: string
                    message:
                      type: string
                    until:
                      type: string
                      format: date-time
                  required:
                    - reason
                    - message
                failure:
                  type: object
                  properties:
                    reason:
                      type: string
                    message:
                      type: string
                    until:
                      type: string
                      format: date-time
                    revision:
                      type: integer
                    attempt:
                      type: integer
                    stays:
                      type: boolean
                  required:
                    - reason
                    - message
                    - revision
                    - attempt
                failedContainers:
                  description: The containers behind the present trouble, or behind the failure that was rolled back.
                  type: array
                  items:
                    type: object
                    properties:
                      object:
                        type: string
                        description: What the container belongs to, such as Deployment shop/web or Hook Job migrate.
                      namespace:
                        type: string
                      pod:
                        type: string
                      container:
                        type: string
                      exitCode:
                        description: Unset if the container was still running.
                        type: integer
                      reason:
                        description: The kubelet's reason for the exit, such as OOMKilled.
                        type: string
                      time:
                        type: string
                        description: When its log was read.
                        format: date-time
                      revision:
                        description: The revision that the cluster was being given.
                        type: integer
                      duringRollback:
                        type: boolean
                      whyNoLog:
                        type: string
                      logSecret:
                        description: The Secret that holds the last lines of its log.
                        type: string
                    required:
                      - object
                      - namespace
                      - pod
                      - container
                      - time
                edits:
                  description: Edits of Secrets and labels, on top of the wanted revision.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: integer
                      wanted:
                        type: object
                        properties:
                          revision:
                            type: integer
                          pass:
                            type: integer
                            description: The index of the phase.
                          intent:
                            type: string
                            enum:
                              - Deliver
                              - Withdraw
                              - Restore
                          attempt:
                            type: integer
                          undoes:
                            description: The revision that a Restore takes back.
                            type: integer
                        required:
                          - revision
                          - pass
                          - intent
                          - attempt
                      failure:
                        type: object
                        properties:
                          reason:
                            type: string
                          message:
                            type: string
                          until:
                            type: string
                            format: date-time
                          revision:
                            type: integer
                          attempt:
                            type: integer
                          stays:
                            type: boolean
                        required:
                          - reason
                          - message
                          - revision
                          - attempt
                      skipped:
                        type: integer
                    required:
                      - revision
                unavailableSince:
                  type: string
                  format: date-time
                removal:
                  description: Set while the labels of the cluster no longer match a revision that it was given.
                  type: object
                  properties:
                    since:
                      type: string
                      format: date-time
                    verdict:
                      description: A Held removal waits for approval.
                      type: string
                      enum:
                        - Allowed
                        - Held
                  required:
                    - since
                skipped:
                  description: The revision that stopped waiting for it after skipUnavailableAfter.
                  type: integer
                drift:
                  description: What has been changed outside Sluice, and is not undone yet.
                  type: array
                  items:
                    type: object
                    properties:
                      object:
                        type: string
                      how:
                        type: string
                        description: Whether it was deleted, or else which fields were edited and by which field manager.
                    required:
                      - object
                      - how
                units:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      state:
                        type: string
                      version:
                        type: string
                      message:
                        type: string
                      parts:
                        description: The first hundred of its nodes or workloads, while they move.
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            group:
                              type: string
                            state:
                              type: string
                          required:
                            - name
                            - group
                            - state
                    required:
                      - name
                      - state
                checkpoint:
                  description: The driver's own record. The engine stores it without reading it.
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
              default:
                observedGeneration: -1
