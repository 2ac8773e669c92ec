// Compares a change's inputs as they are now with those that its rollouts carry, and says what must be rolled out.

import {
  type ClusterChanges,
  type ClusterKeys,
  changesTo,
  describeKeys,
  differingKeys,
  keysChangedBy,
  readsLabels,
  type SecretPins,
  unionOfKeys,
} from '../../model/resources/inputs.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { ChangeView } from '../cache/change-view.ts';
import { type DeliveryFacts, failedRevision } from '../state/delivery-facts.ts';
import { stateOf } from '../state/rollout-history.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';
import { inputsOf, labelEditOf, rendersDifferently, withCurrentData } from './inputs.ts';
import { type SecretNeeds, secretNeedsOf } from './secret-keys.ts';

/** An edit that has yet to get its Rollouts. */
export interface NextEdit {
  readonly fingerprint: string;
  readonly secrets: SecretPins;
  /** The changed labels and variables of each cluster. */
  readonly clusters: ReadonlyMap<string, ClusterChanges>;
  readonly supersedes: readonly number[];
  /** The edit corrects the newest revision, which goes out again with it, as a new revision. */
  readonly fixesRevision: boolean;
}

/** Lists the Secret keys that are read by any revision which a cluster has, or is due to get. */
export function secretKeysInUse(view: ChangeView): SecretNeeds {
  const inUse = view.scopeStates().flatMap((scopeState) => {
    const { history, scope } = scopeState;
    const revisions = new Set([
      history.newest?.spec.revision,
      history.current?.spec.revision,
      ...scope.stages.map((stage) => history.passed(stage)?.revision),
      ...scopeState.clustersIn(...scope.stages).cohorts.map(({ facts }) => facts.wanted?.revision),
    ]);
    return history.rollouts.flatMap(({ spec }) => (revisions.has(spec.revision) ? spec : []));
  });
  return secretNeedsOf(view, inUse);
}

/** Lists the change's rollouts, oldest first. */
export const rolloutsInOrder = (view: ChangeView): Rollout[] =>
  [...view.rollouts.values()].sort((a, b) => a.spec.revision - b.spec.revision);

const newestPins = (rollouts: readonly Rollout[]): SecretPins =>
  Object.assign({}, ...rollouts.map(({ spec }) => spec.secrets));

/** Returns the changed labels and variables of each cluster that would be rendered differently because of them. */
function editedClusters(view: ChangeView, now: number): Map<string, ClusterKeys> {
  const changed = new Map<string, ClusterKeys>();
  if (![...view.rollouts.values()].some(({ spec }) => readsLabels(spec.uses))) return changed;
  for (const { cluster, placement, facts } of view.deliveryContexts([...view.deliveries.keys()].sort(), now)) {
    const { member } = cluster;
    const { newest, rollouts } = placement.scopeState.history;
    if (!newest) continue;
    const before = inputsOf(
      { cluster: member, spec: view.deliveries.get(member.name)?.spec },
      newest,
      placement.scopeState.editRollouts(),
    );
    const keys = differingKeys(before, member);
    const matters = (revision: Rollout): boolean =>
      revision.spec.revision >= (facts.wanted?.revision ?? 0) &&
      facts.selectedBy.includes(revision.spec.revision) &&
      rendersDifferently(revision, before, withCurrentData(before, member));
    if (describeKeys(keys).length > 0 && rollouts.some(matters)) changed.set(member.name, keys);
  }
  return changed;
}

/** Lists the labels and variables of one cluster that an edit changes. */
const keysEditedBy = (view: ChangeView, edit: Rollout, cluster: string): ClusterKeys =>
  keysChangedBy(labelEditOf(view.deliveries.get(cluster)?.spec, edit));

const overlap = (one: ClusterKeys, other: ClusterKeys): boolean =>
  describeKeys(one).some((key) => describeKeys(other).includes(key));

/**
 * Lists the unfinished edits that share an input with the new one. They cannot roll out beside it, since they would
 * deliver a value that is out of date.
 */
function overlappingEdits(view: ChangeView, secrets: SecretPins, changed: ReadonlyMap<string, ClusterKeys>): Rollout[] {
  return view
    .allScopeStates()
    .flatMap(({ edit, history }) =>
      edit && history.current && (stateOf(edit) !== 'Done' || history.rollbackOf(edit.spec.revision)) ? [edit] : [],
    )
    .filter(
      (edit) =>
        Object.keys(edit.spec.secrets ?? {}).some((key) => key in secrets) ||
        [...changed].some(([name, keys]) => overlap(keys, keysEditedBy(view, edit, name))),
    );
}

/**
 * Returns the edit to roll out next, or undefined if nothing has been edited. `pins` are the versions that the keys of
 * `secretKeysInUse` have now.
 */
export function nextEditOf(view: ChangeView, pins: SecretPins, now: number): NextEdit | undefined {
  const known = newestPins(rolloutsInOrder(view));
  // A key that no rollout has pinned, such as that of a cluster which has just joined, has no earlier value.
  const edited = Object.fromEntries(
    Object.entries(pins).filter(([key, version]) => (known[key] ?? version) !== version),
  );
  const changed = editedClusters(view, now);
  if (Object.keys(edited).length === 0 && changed.size === 0) return undefined;

  const superseded = overlappingEdits(view, edited, changed);
  const inherited = Object.keys(newestPins(superseded));
  const secrets = {
    ...Object.fromEntries(Object.entries(known).filter(([key]) => inherited.includes(key))),
    ...edited,
  };
  const clusters = new Map<string, ClusterChanges>();
  for (const name of [...view.deliveries.keys()].sort()) {
    const keys = unionOfKeys(
      [changed.get(name) ?? [], superseded.map((edit) => keysEditedBy(view, edit, name))].flat(),
    );
    const member = view.environment.clusters.get(name)?.member;
    if (member && describeKeys(keys).length > 0) clusters.set(name, changesTo(member, keys));
  }
  const numbers = new Set(superseded.flatMap(({ spec }) => [spec.revision, ...(spec.edit?.supersedes ?? [])]));
  return {
    fingerprint: digestOfJson([secrets, [...clusters]]),
    secrets,
    clusters,
    supersedes: [...new Set(rolloutsInOrder(view).map(({ spec }) => spec.revision))].filter((each) =>
      numbers.has(each),
    ),
    fixesRevision: view.scopeStates().some((scopeState) => isFixFor(view, scopeState, edited)),
  };
}

/** Returns whether the revision has failed or stalled on the cluster, and has yet to pass the cluster's stage. */
function isStuckOn(revision: Rollout, { scopeState: { history }, stage }: Placement, facts: DeliveryFacts): boolean {
  const { wanted, progress } = facts;
  const number = revision.spec.revision;
  const hasStalled = progress === 'Stalled' && wanted?.revision === number;
  return (hasStalled || failedRevision(facts, history) === number) && !history.hasPassed(revision, stage);
}

/**
 * Returns whether the revision is unfinished, and gives an edited Secret a value that no earlier rollout has proven.
 */
function bringsValueOf(revision: Rollout, { history, edits }: ScopeState, edited: SecretPins): boolean {
  // Where promoteThrough holds the revision, later stages would be without any edit of that Secret until it is raised.
  if (stateOf(revision) === 'Done' || revision.status?.reason === 'PromotionLimit') return false;
  const earlier = [...history.rollouts, ...edits.flatMap(({ edit }) => edit ?? [])]
    .filter((each) => each.spec.revision < revision.spec.revision && stateOf(each) === 'Done')
    .sort((a, b) => a.spec.revision - b.spec.revision);
  const [proven, own] = [newestPins(earlier), revision.spec.secrets ?? {}];
  return Object.keys(edited).some((key) => key in proven && key in own && own[key] !== proven[key]);
}

/**
 * Returns whether the edit corrects the newest revision. It does if that revision brings a new value of the same
 * Secret. It also does if it changes a cluster on which the revision is stuck, and which runs no other revision that
 * the edit could be tried on.
 */
function isFixFor(view: ChangeView, scopeState: ScopeState, edited: SecretPins): boolean {
  const { history, scope } = scopeState;
  const { newest } = history;
  if (!newest || newest.spec.rollback || newest.spec.cancelled || newest.spec.paused || newest.status?.aside)
    return false;
  if (bringsValueOf(newest, scopeState, edited)) return true;
  return scope.stages.some((stage) =>
    [...scopeState.clustersIn(stage).where((facts) => isStuckOn(newest, { scopeState, stage }, facts))].some((name) => {
      const [cluster, delivery] = [view.environment.clusters.get(name)?.member, view.deliveries.get(name)];
      const isChanged = (revision: Rollout | undefined): boolean => {
        if (!cluster || !revision) return false;
        const before = inputsOf({ cluster, spec: delivery?.spec }, revision, scopeState.editRollouts());
        return rendersDifferently(revision, before, { ...cluster, secrets: { ...before.secrets, ...edited } });
      };
      const running = history.rollout(delivery?.status?.wanted?.revision ?? 0);
      return isChanged(newest) && (running === newest || !isChanged(running));
    }),
  );
}
