// What a plan says of data. The cluster is held back by the same checks, made again just before each action.

import { holdsData } from '../../../changes/addon/decide/order.ts';
import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import { type ObjectName, objectNameOf } from '../../../changes/addon/spec/manifest-source.ts';
import type { AddonCase, AddonTools } from '../../../changes/addon/spec/types.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { CascadeGuard, whatStays } from '../../../kube/deletion/cascade.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { locateObject, readObject } from '../../objects/read.ts';
import { adoptionFindings, chartFindings, uninstallFindings } from '../data-loss/release-findings.ts';
import { onHelmError } from '../render/risky-objects.ts';
import type { RenderedDiff } from './detail.ts';
import type { ReleaseTransition } from './transitions.ts';

export const onCluster = ({ cluster }: AddonCase, findings: readonly Finding[]): Finding[] =>
  findings.map((finding) => ({ ...finding, cluster: cluster.name }));

/** The findings that need no rendering. */
export async function releaseDataFindings(
  subject: AddonCase,
  transition: ReleaseTransition,
  tools: AddonTools & KubeSession,
) {
  const { wanted, fate } = transition;
  if (wanted) return onCluster(subject, await adoptionFindings(subject, transition, wanted, tools));
  return fate === 'Uninstall' ? onCluster(subject, await uninstallFindings(subject, transition, tools)) : [];
}

/** Checks one cluster against what was rendered for the first of its group, `of`. */
export async function chartDataFindings(
  subject: AddonCase,
  { of: sample, dropped = [], isSkipped }: RenderedDiff & { of: ReleaseTransition },
  tools: AddonTools & KubeSession,
): Promise<Finding[]> {
  const release = { name: sample.name, namespace: sample.namespace, isUpgrade: sample.live !== undefined };
  const rendering = isSkipped ? undefined : sample.wanted && tools.riskyObjects.of(release, sample.wanted, tools);
  const risky = await rendering?.catch(onHelmError(async () => undefined));
  const findings = risky ? await chartFindings(subject, release, risky, tools) : [];
  const objects = dropped.map((object) => ({ namespace: sample.namespace, ...objectNameOf(object) }));
  const owners = [...(await ownersOfData(subject, objects, tools)).values()];
  if (owners.length > 0) {
    const message = `Release ${releaseKey(sample)} leaves ${listNames(owners, owners.length)} running, since data would be deleted along with it. To delete both, set deleteData: true.`;
    findings.push({ severity: 'Warning', code: 'OwnsData', message });
  }
  return onCluster(subject, findings);
}

/** Those of the objects that would not be deleted because they own data, with their titles. */
export async function ownersOfData(
  { spec }: AddonCase,
  objects: readonly ObjectName[],
  reach: KubeSession,
): Promise<Map<ObjectName, string>> {
  const cascades = new CascadeGuard(reach.kube.client, reach.signal);
  const owners = new Map<ObjectName, string>();
  for (const object of spec.deleteData ? [] : objects.filter((each) => !holdsData(each))) {
    const live = await readObject(await locateObject(object, reach), reach);
    if (live && (await cascades.foresee(live)) === 'Keep') owners.set(object, whatStays(live, 'Keep'));
  }
  return owners;
}
