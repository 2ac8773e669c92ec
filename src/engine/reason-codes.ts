import type { CodeSection } from '../model/reporting/codes.ts';

export const engineReasons = [
  {
    title: 'Rollouts and stages',
    rows: [
      [['NotDriven'], 'It was applied or controlled, and no process has looked at it since.', '`run` or `serve`'],
      [['RevisionPending'], 'The change was edited, and its new revision is being prepared.', 'Itself'],
      [['RevisionRefused'], 'A chart could not be fetched or rendered.', 'A fix; it is also tried every minute'],
      [
        ['InvalidPattern'],
        'The stored change or its sequence has a pattern that [RE2 cannot read](limits.md#cel).',
        'Correcting it',
      ],
      [
        ['SequenceNotFound', 'StageNotFound'],
        'The change names a sequence, or in `promoteThrough` a stage, that does not exist.',
        'Adding it',
      ],
      [['Done'], 'On a change: it is where it should be.'],
      [['NoClusters'], 'No cluster is registered.', 'Registering one'],
      [
        ['ClustersBehind'],
        'On a change: its stages have passed, but a late cluster lacks it, so it is not Ready.',
        'That cluster',
      ],
      [
        ['ClustersDegraded'],
        'On a change: its stages have passed, but it has failed or is unhealthy on some clusters.',
        'A fix, `retry --cluster`, or their health',
      ],
      [['Queued'], 'An earlier revision is still in flight.', 'Its end'],
      [
        ['AwaitingChange'],
        'A change named in `after` has not passed its last permitted stage, or does not exist.',
        'That change',
      ],
      [['Settling'], '`serve` waits 30 seconds for the rest of a commit.', 'Time'],
      [['DependencyCycle'], 'In a hub: `dependsOn` and `after` lead back to the change.', 'Breaking the cycle'],
      [['AwaitingApproval'], 'The stage asks a person.', '`approve`'],
      [['PromotionLimit'], 'The stage is beyond `promoteThrough`.', 'Editing that field'],
      [['ClustersPending'], 'Clusters are at work, or waiting for a slot or a window.', 'Itself'],
      [['ClustersUnavailable'], 'Clusters are unreachable or paused.', 'Their return, or `skip`'],
      [
        ['PlannedOutage'],
        "An upgrade is restarting a cluster's API server. After 30 minutes the cluster is `Unreachable`.",
        'Itself',
      ],
      [['Soaking'], 'Health is holding.', 'Time, or `complete`'],
      [['ClustersUnhealthy', 'GatesHolding', 'NotObserved'], 'The soak stands still.', 'Health, or a failure'],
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
        'There is no cluster to judge by.',
        'A cluster, `allowEmpty`, or `complete --force`',
      ],
      [['NoHealthyCluster'], 'Every cluster failed, within `maxFailures`.', 'A fix, or `retry`'],
      [['NothingToJudge', 'Forced', 'Expedited'], 'The stage passed without being judged.'],
      [['NotAffected'], 'An edit of a Secret or label changes no cluster of the stage, so it passed at once.'],
      [['TooManyFailures'], 'The rollout halted.', 'A fix, `retry` or `skip`'],
      [['RollingBack', 'RolledBackByRequest'], 'It is being, or was, rolled back.', 'An edit of the change'],
      [['RollbackFailed'], 'A cluster did not get back to health.', 'A fix, or `retry`'],
      [['RolloutPaused', 'AllPaused'], 'Someone paused it, or everything.', '`resume`'],
      [['RolloutCancelled'], 'Someone cancelled it.', 'An edit, or `retry`'],
      [['Superseded'], 'A newer revision took its place.'],
      [['ObserveOnly'], 'The change or the cluster has `mode: Observe`.', 'Removing that'],
    ],
  },
  {
    title: 'Clusters',
    note: 'A cluster may also show the reason of its rollout or stage.',
    rows: [
      [['EarlierStage', 'StageNotOpen'], 'Its stage has not opened.', 'The stages before it'],
      [
        ['AwaitingOtherRevision'],
        'Another revision of the same change, or an edit of its Secrets or labels, must come first.',
        'That rollout',
      ],
      [['RolloutHalted', 'RolloutRolledBack'], 'The revision stopped before it got here.', 'A new revision'],
      [
        ['AwaitingSlot'],
        'Its stage is at `maxConcurrency`, or the process at `--parallel`.',
        'Another cluster finishing',
      ],
      [
        ['PeersNotHealthy'],
        'A cluster that went before it is unhealthy, unobserved or held by a gate.',
        'That cluster',
      ],
      [['OutsideWindow', 'InExclusion'], 'Its maintenance policy is closed.', 'Time, or `expedite`'],
      [
        ['AwaitingDependency', 'DependencyUnhealthy'],
        'A change in `dependsOn` is not yet done and healthy here.',
        'That change',
      ],
      [
        ['DependencyMissing', 'DependencyDisabled'],
        'It does not exist, does not select the cluster, or is switched off here.',
        'Correcting that',
      ],
      [['StillNeeded'], 'A change that depends on this one is still on the cluster.', 'Its withdrawal'],
      [
        ['NodeLocked', 'ClusterBusy'],
        'Another change holds the node lock, or is disrupting the cluster.',
        'That change',
      ],
      [
        ['RemovalAwaitingApproval'],
        'Relabelling takes the change off too many clusters within a day.',
        '`approve --removals`, or the labels',
      ],
      [['LaterStageFirst'], 'A rollback has yet to reach its stage.', 'Itself'],
      [
        ['RefreshFailing'],
        'A drift repair, or a Secret with `onSecretChange: Immediate`, failed elsewhere in its stage.',
        'Correcting it',
      ],
      [['Skipped'], 'It was skipped while it could have gone.', 'Its stage passing, or `retry`'],
      [
        ['ClusterPaused', 'Disabled'],
        'An annotation pauses it, or switches the addon off.',
        '`cluster resume`, `cluster enable-addon`',
      ],
      [['Connecting', 'Reachable'], 'It is being reached for the first time, or has been.'],
      [['Unreachable', 'ConnectionLost'], 'It does not answer, or refuses the credentials.', 'Itself, or `skip`'],
      [['DuplicateCluster'], 'Another Cluster leads to the same `kube-system`.', 'Deleting one'],
      [
        ['FleetNotFound', 'PolicyNotFound', 'InvalidLabels'],
        "In a hub: what it names is missing, or it breaks its fleet's levels.",
        'Correcting it',
      ],
      [
        ['MissingPermission'],
        "Sluice's account in the cluster lacks a rule that the revision needs.",
        '`cluster register`',
      ],
      [
        ['DriverError'],
        'Sluice could not look or act, as when the cluster refuses a request.',
        'A fix; it keeps trying',
      ],
      [['Starting'], 'It is at work.', 'Itself'],
      [['AwaitingHealth'], 'An object, a workload or a node is not ready yet.', 'Itself, or a fix if it has stalled'],
      [['TurnedUnhealthy', 'GateFailed'], 'It failed.', 'A fix, or `retry`'],
      [['Unhealthy'], 'An object has failed, or has gone wrong since the cluster was done.', 'A fix'],
      [['LeftInPlace'], 'The addon let go of a release or an object, and left it running.'],
      [
        ['GatePending', 'GateInconclusive', 'GateFailing'],
        'A gate has no answer, or a bad one within its limit.',
        'The next check',
      ],
      [['AwaitingPeers'], 'In an upgrade: other control planes of its stage have yet to be upgraded.', 'Those'],
    ],
  },
  {
    title: 'Fleets and passes',
    note: 'A change that moves one fleet at a time, in several passes, has these too. A mesh migration does.',
    rows: [
      [['Vetting'], 'A cluster has yet to be checked.', 'Reaching it, or `skip`'],
      [['Incompatible'], 'The [check](mesh-check.md) has a blocking finding.', "The finding's fix"],
      [['NotScheduled'], 'Another fleet is not compatible.', 'Its fix, or deferring it'],
      [['NoticePeriod', 'Announced'], 'The fleet has its date, or the cluster has.', 'Time'],
      [['FollowsScope', 'EarlierPass'], 'An earlier fleet, or an earlier pass, has yet to end.', 'Itself'],
      [['PassHold'], 'The whole fleet soaks.', 'Time, or `complete`'],
      [['NotReadyForPass'], 'A cluster is away, unhealthy or has `RevisionInUse`.', 'That cluster, or `skip`'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    engine: typeof engineReasons;
  }
}
