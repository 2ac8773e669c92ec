import type { CodeSection } from '../model/reporting/codes.ts';

export const engineReasons = [
  {
    title: 'Rollouts and stages',
    rows: [
      [['NotDriven'], 'No controller has run since the change was applied or a control was sent.', '`run` or `serve`'],
      [['RevisionPending'], 'The change was edited, and its new revision is being prepared.', 'Waiting'],
      [
        ['CommitPartlyApplied'],
        'A [Source](../kinds/source.md#one-commit-is-one-apply) has stored only some of the resources of a commit. Kill switches and rollbacks still work.',
        'That Source applying a whole commit, or being deleted',
      ],
      [
        ['RevisionRefused'],
        'A chart of the edited change could not be fetched or rendered. A rollout under way is paused meanwhile.',
        'A fix. Sluice tries again every minute.',
      ],
      [
        ['InvalidPattern'],
        'The change or its Sequence has a pattern that [RE2 cannot read](limits.md#cel).',
        'Correcting the pattern',
      ],
      [
        ['SequenceNotFound', 'StageNotFound'],
        'The change names a Sequence, or in `promoteThrough` a stage, that does not exist.',
        'Adding the Sequence or stage',
      ],
      [['Done'], 'The change has gone as far as its spec asks.'],
      [['NoClusters'], 'No cluster is registered.', 'Registering a cluster'],
      [
        ['ClustersBehind'],
        'Every stage has passed, but a late cluster lacks the revision, so the change is not Ready.',
        'That cluster catching up',
      ],
      [
        ['ClustersDisabled'],
        'Kill switches keep the revision from clusters. A stage with no other cluster blocks, unless no later stage has one.',
        '`cluster enable-addon`, `allowEmpty`, or `complete --force`',
      ],
      [
        ['ClustersDegraded'],
        'Every stage has passed, but the change has failed or is unhealthy on some clusters.',
        'A fix, `retry --cluster`, or their recovery',
      ],
      [
        ['Queued'],
        'An earlier revision is still rolling out, and the change has `onNewRevision: Queue`.',
        'The end of that rollout',
      ],
      [
        ['AwaitingChange'],
        'A change named in `after` has not passed its last permitted stage, or does not exist.',
        'That change passing',
      ],
      [
        ['Settling'],
        '`serve` waits 30 seconds for [the rest of a commit](../concepts/ordering.md#commits-that-arrive-in-pieces).',
        'Waiting',
      ],
      [['DependencyCycle'], 'In a hub: `dependsOn` and `after` lead back to the change.', 'Breaking the cycle'],
      [['AwaitingApproval'], 'The stage needs an approval.', '`approve`'],
      [['PromotionLimit'], 'The stage is beyond `promoteThrough`.', 'Editing that field'],
      [['ClustersPending'], 'Clusters of the stage are being updated, or have yet to start.', 'Waiting'],
      [['ClustersUnavailable'], 'Clusters are unreachable or paused.', 'Their return, or `skip`'],
      [
        ['PlannedOutage'],
        "An upgrade is restarting a cluster's API server. After 30 minutes the cluster is `Unreachable`.",
        'Waiting',
      ],
      [['Soaking'], "The stage's clusters are healthy, and its soak is running.", 'Waiting, or `complete`'],
      [
        ['ClustersUnhealthy', 'GatesHolding', 'NotObserved'],
        'The soak stands still: a cluster is unhealthy, a gate has not passed, or health has not been observed.',
        'Recovery, or a failure',
      ],
      [
        ['ClustersDrifted'],
        'A cluster was changed by hand, so the soak stands still.',
        'A new revision, `retry --cluster`, or `driftExclusions`',
      ],
      [
        ['ClustersNotProven'],
        'Nothing has [run the revision](health.md#versions-that-no-pod-has-run) in the stage, so it does not soak.',
        'A pod that runs it, `complete`, or `acknowledge`',
      ],
      [
        ['EmptyStage', 'AllSkipped'],
        'The stage has no cluster that could test the revision.',
        'A cluster, `allowEmpty`, or `complete --force`',
      ],
      [
        ['NoHealthyCluster'],
        'Every cluster of the stage failed, though no more than `maxFailures`.',
        'A fix, or `retry`',
      ],
      [
        ['NothingToJudge', 'Forced', 'Expedited'],
        'The stage passed without a soak: it had no cluster, or someone used `complete --force` or `expedite --from`.',
      ],
      [
        ['NotAffected'],
        'The revision, or the edit of a Secret, label or variable, changes no cluster of the stage, so it needed no soak.',
      ],
      [
        ['TooManyFailures'],
        'More clusters failed than `maxFailures` allows, so the rollout halted.',
        '[A fix, `retry` or `skip`](../guides/recover-a-halted-rollout.md)',
      ],
      [
        ['RollingBack', 'RolledBackByRequest'],
        'The revision is being rolled back, or has been.',
        'An edit of the change',
      ],
      [['RollbackFailed'], 'A cluster did not become healthy after its rollback.', 'A fix, or `retry`'],
      [['RolloutPaused', 'AllPaused'], 'Someone paused this rollout, or all rollouts.', '`resume`'],
      [['RolloutCancelled'], 'Someone cancelled the rollout.', 'An edit, or `retry`'],
      [['Superseded'], 'A newer revision has replaced this one.'],
      [['ObserveOnly'], 'The change or the cluster has `mode: Observe`.', 'Removing that field'],
    ],
  },
  {
    title: 'Clusters',
    note: 'A cluster may also show the reason of its rollout or stage.',
    rows: [
      [['EarlierStage', 'StageNotOpen'], "The cluster's stage has not opened.", 'The earlier stages passing'],
      [
        ['AwaitingOtherRevision'],
        'Another revision of the change, or an edit of its Secrets or labels, must reach the cluster first.',
        'That rollout',
      ],
      [['RolloutHalted', 'RolloutRolledBack'], 'The rollout stopped before it reached the cluster.', 'A new revision'],
      [
        ['AwaitingSlot'],
        'The stage is at its `maxConcurrency`, or the controller at its `--parallel`.',
        'Another cluster finishing',
      ],
      [
        ['PeersNotHealthy'],
        'A cluster that was updated earlier is unhealthy or unobserved, or has not passed a gate.',
        'That cluster recovering',
      ],
      [['OutsideWindow', 'InExclusion'], "The cluster's MaintenancePolicy is closed.", 'Waiting, or `expedite`'],
      [
        ['AwaitingDependency', 'DependencyUnhealthy'],
        'A change in `dependsOn` is not yet done and healthy on the cluster.',
        'That change becoming healthy',
      ],
      [
        ['DependencyMissing', 'DependencyDisabled'],
        'A change in `dependsOn` does not exist, does not select the cluster, or is switched off there.',
        'Correcting the dependency',
      ],
      [
        ['AwaitingCompatibleRevision'],
        'An upgrade waits for an addon, whose installed revision [excludes the next version](../concepts/ordering.md#addons-and-kubernetes).',
        "The addon's new revision becoming healthy",
      ],
      [['AwaitingKubernetes'], 'A revision needs the version of Kubernetes that an upgrade brings.', 'That upgrade'],
      [
        ['KubernetesIncompatible'],
        "A revision's `kubeVersion` excludes the cluster's version, and no upgrade would help. A plan shows this as a Blocker.",
        'Upgrading the cluster, or another revision',
      ],
      [
        ['KubernetesOrderConflict'],
        '`dependsOn`, `after` or the stages demand the opposite of the order that `kubeVersion` needs. A plan shows this as a Blocker.',
        'Correcting those',
      ],
      [['StillNeeded'], 'A change that depends on this one is still on the cluster.', 'The withdrawal of that change'],
      [
        ['NodeLocked', 'ClusterBusy'],
        "Another change has locked the cluster's nodes, or is disrupting its workloads.",
        'That change finishing',
      ],
      [
        ['RemovalAwaitingApproval'],
        'Relabelling would withdraw the change from too many clusters within a day.',
        '`approve --removals`, or corrected labels',
      ],
      [['LaterStageFirst'], 'The rollback is still working on a later stage.', 'Waiting'],
      [
        ['RefreshFailing'],
        'A drift repair, or a Secret with `onSecretChange: Immediate`, failed on another cluster of the stage.',
        'A fix',
      ],
      [['Skipped'], 'Someone skipped the cluster.', 'Its stage passing, or `retry`'],
      [
        ['ClusterPaused', 'Disabled'],
        'The cluster is paused, or a kill switch has turned the addon off there.',
        '`cluster resume`, `cluster enable-addon`',
      ],
      [['Connecting', 'Reachable'], 'Sluice is connecting to the cluster, or has connected.'],
      [
        ['NoOwner'],
        'The replica that owns the cluster has stopped answering. Its health counts for nothing until another replica has taken it.',
      ],
      [
        ['Unreachable', 'ConnectionLost'],
        'The cluster does not answer, or refuses the credentials.',
        'Its return, or `skip`',
      ],
      [['DuplicateCluster'], 'Another Cluster resource leads to the same cluster.', 'Deleting one of them'],
      [
        ['FleetNotFound', 'PolicyNotFound', 'InvalidLabels'],
        "In a hub: the Cluster's Fleet or MaintenancePolicy is missing, or its labels do not fit the Fleet's `levels`.",
        'Correcting the Cluster',
      ],
      [
        ['MissingPermission'],
        "Sluice's role in the cluster lacks a rule that the revision needs.",
        '`cluster register`',
      ],
      [
        ['DriverError'],
        'Sluice could not read or change the cluster, as when a request is refused.',
        'A fix. Sluice keeps trying.',
      ],
      [['Starting'], 'Work on the cluster is starting.', 'Waiting'],
      [
        ['AwaitingHealth'],
        'An object, a workload or a node is not ready yet.',
        'Waiting, or a fix if the cluster has stalled',
      ],
      [
        ['TurnedUnhealthy', 'GateFailed'],
        'The cluster failed before its stage passed: it became unhealthy, or a gate failed.',
        'A fix, or `retry`',
      ],
      [['Unhealthy'], 'An object has failed, or has become unhealthy since the cluster was done.', 'A fix'],
      [['LeftInPlace'], 'The addon no longer manages a release or an object, and left it running.'],
      [
        ['GatePending', 'GateInconclusive', 'GateFailing'],
        'A gate has no result yet, is inconclusive, or has failed no more often than its `failureLimit`.',
        'The next check',
      ],
      [['AwaitingPeers'], 'Other control planes of the stage have yet to be upgraded.', 'Waiting'],
    ],
  },
  {
    title: 'Fleets and phases',
    note: 'A mesh migration moves one fleet at a time, in several phases, and has these reasons too.',
    rows: [
      [['Vetting'], 'A cluster has not been checked yet.', 'Reaching the cluster, or `skip`'],
      [['Incompatible'], 'The [mesh check](mesh-check.md) found a blocker.', "The finding's fix"],
      [['NotScheduled'], 'Another fleet is not compatible.', 'Fixing or deferring that fleet'],
      [['NoticePeriod', 'Announced'], 'The fleet or the cluster has a date, which has not come yet.', 'Waiting'],
      [['FollowsScope', 'EarlierPass'], 'An earlier fleet, or an earlier phase, has not ended.', 'Waiting'],
      [['PassHold'], 'The whole fleet soaks before the next phase.', 'Waiting, or `complete`'],
      [
        ['NotReadyForPass'],
        'The next phase cannot start: a cluster is unreachable or unhealthy, or has `RevisionInUse`.',
        'That cluster recovering, or `skip`',
      ],
    ],
  },
] as const satisfies CodeSection[];

declare module '../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    engine: typeof engineReasons;
  }
}
