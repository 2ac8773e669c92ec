import type { Driver, EarlierRevisions } from '../../changes/driver.ts';
import type { ChangeKind } from '../../changes/kind.ts';
import type { ResolvedRevision } from '../../changes/resolved-revision.ts';
import { fingerprintOf } from '../../engine/kind/definition.ts';
import { selects } from '../../model/expressions/selector.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { type Finding, withAcknowledgements } from '../../model/reporting/reason.ts';
import type { ChangeSpec } from '../../model/resources/change.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import type { Resource } from '../../model/resources/resource.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import type { ContentStore } from '../../store/contract.ts';

export interface ResolveOptions {
  readonly kind: ChangeKind;
  readonly driver: Driver;
  readonly content: ContentStore;
  readonly signal: AbortSignal;
}

/**
 * Resolves what a change delivers, runs its preflight, and puts the result in `content`. Throws InvalidInput on a
 * Blocker.
 */
export async function resolveRevision(
  change: Resource<ChangeSpec>,
  clusters: readonly FleetMember[],
  { kind, driver, content, signal }: ResolveOptions,
  earlier: EarlierRevisions | undefined,
): Promise<{ digest: string; findings: Finding[] }> {
  const selected = clusters.filter((cluster) => selects(change.spec.clusterSelector, cluster));
  const resolved = await driver.resolve(change.spec, signal, selected, earlier);
  const findings = withAcknowledgements(
    await driver.preflight(resolved.content, selected, signal, { selected, before: earlier?.kept }),
    change.spec,
  );
  const blockers = findings.filter(({ severity }) => severity === 'Blocker');
  if (blockers.length > 0) throw new InvalidInput(blockers.map(({ object, message }) => ({ field: object, message })));
  const revision: ResolvedRevision = {
    fingerprint: fingerprintOf(kind, change),
    after: earlier?.revision,
    ...resolved,
  };
  return { digest: await content.put(Buffer.from(canonicalJson(revision))), findings };
}
