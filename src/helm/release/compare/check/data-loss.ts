// Finds the data that a plan would lose. The same checks hold the cluster back, since they are made again just before
// each action.

import type { KubeSession } from '../../../../kube/connections.ts';
import { CascadeGuard, whatStays } from '../../../../kube/deletion/cascade.ts';
import type { Finding } from '../../../../model/reporting/reason.ts';
import { listNames } from '../../../../model/reporting/wording.ts';
import { isHook } from '../../../manifest.ts';
import { locateObject, readObject } from '../../../objects/read.ts';
import { holdsData } from '../../../objects/spec/data.ts';
import type { ObjectName } from '../../../objects/spec/manifest.ts';
import { releaseKey } from '../../../spec/release-name.ts';
import { adoptionFindings, chartFindings, uninstallFindings } from '../../data-loss/release-findings.ts';
import { riskyAmong } from '../../render/risky-objects.ts';
import type { ClusterServices } from '../../services.ts';
import { onlyForAddon } from '../../spec/advice.ts';
import type { ReleaseOwner } from '../../spec/request.ts';
import type { ReleaseComparison, RenderedRelease } from '../request.ts';
import type { ReleaseTransition } from '../transitions.ts';

export const withCluster = ({ cluster }: ReleaseOwner, findings: readonly Finding[]): Finding[] =>
  findings.map((finding) => ({ ...finding, cluster: cluster.name }));

/** Returns the findings that need no rendering. */
export async function releaseDataFindings(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  services: ClusterServices,
) {
  const { name, namespace, fluxHistory, wanted, withdrawal } = transition;
  const records = { name, namespace, recordsIn: fluxHistory };
  if (wanted) return withCluster(comparison, await adoptionFindings(comparison, records, wanted, services));
  return withdrawal === 'Uninstall'
    ? withCluster(comparison, await uninstallFindings(comparison, transition, services))
    : [];
}

/** Checks one cluster against what was rendered for the first of its group. */
export async function chartDataFindings(
  comparison: ReleaseComparison,
  release: ReleaseTransition,
  { pairs, definitions }: RenderedRelease,
  services: ClusterServices,
): Promise<Finding[]> {
  const templated = riskyAmong(pairs.flatMap(({ after }) => after ?? []));
  const findings = release.wanted ? await chartFindings(comparison, release, { definitions, templated }, services) : [];
  const objects = pairs.flatMap(({ name, before, after }) =>
    before && !after && !isHook(before) ? { namespace: release.namespace, ...name } : [],
  );
  const owners = [...(await ownersOfData(comparison, objects, services)).values()];
  if (owners.length > 0) {
    const message = `Release ${releaseKey(release)} no longer has ${listNames(owners, owners.length)}, which Sluice leaves running because data would be deleted too.${onlyForAddon(comparison, ' To delete the data as well, set deleteData: true.')}`;
    findings.push({ severity: 'Warning', code: 'OwnsData', message });
  }
  return withCluster(comparison, findings);
}

/** Returns the objects that would not be deleted because they own data, with their titles. */
export async function ownersOfData(
  { settings }: ReleaseOwner,
  objects: readonly ObjectName[],
  session: KubeSession,
): Promise<Map<ObjectName, string>> {
  const cascades = new CascadeGuard(session.kube.client, session.signal);
  const owners = new Map<ObjectName, string>();
  for (const object of settings.deleteData ? [] : objects.filter((each) => !holdsData(each))) {
    const live = await readObject(await locateObject(object, session), session);
    if (live && (await cascades.foresee(live)) === 'Keep') owners.set(object, whatStays(live, 'Keep'));
  }
  return owners;
}
