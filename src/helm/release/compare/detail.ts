import { unlessForbidden } from '../../../kube/client/client.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { isHook, type RenderedObject } from '../../manifest.ts';
import { diffObjects, isChanged } from '../../objects/diff/diff.ts';
import { textMaskerOf } from '../../objects/diff/mask.ts';
import { secretTextsIn } from '../../objects/spec/declared.ts';
import { objectTitleOf } from '../../objects/spec/names.ts';
import { HelmError } from '../../program/binary.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ClusterServices } from '../services.ts';
import { chartLabelOf } from '../spec/resolved.ts';
import { pairsOfAdoption } from '../takeover/plan.ts';
import { hookRuns, tryReleaseWrites, withSparedObjects } from './dry-run/release-writes.ts';
import { dryRunFindings } from './dry-run/writes.ts';
import { irreversibleOf } from './irreversible.ts';
import { withRandomNameMarked } from './render/random.ts';
import { ReleaseRenderer } from './render/renderer.ts';
import { secretTextsOf } from './render/secrets.ts';
import { renderSides, type Sides } from './render/sides.ts';
import type {
  ComparisonFinding,
  ComparisonServices,
  GroupDetail,
  ReleaseComparison,
  RenderedRelease,
} from './request.ts';
import type { ReleaseTransition } from './transitions.ts';

export interface ReleaseDetail extends GroupDetail {
  readonly rendered?: RenderedRelease;
}

/** Renders a transition, tries it on its cluster as a dry run, and describes what would change. */
export async function detailOf(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  services: ComparisonServices,
): Promise<ReleaseDetail> {
  const { context } = services;
  const cluster = context.offline ? undefined : { ...services, kube: await context.connections.of(transition.cluster) };
  let renderer: ReleaseRenderer | undefined;
  try {
    renderer = await ReleaseRenderer.of(transition, services);
    const sides = await renderSides(transition, renderer, services, cluster);
    const adoption = cluster && !transition.live && (await describeAdoption(comparison, sides, cluster));
    return adoption || (await describe(comparison, sides, cluster));
  } catch (error) {
    if (!(error instanceof HelmError)) throw error;
    const mask = textMaskerOf({ texts: secretTextsOf(transition), lookedUp: renderer?.lookedUp });
    return { findings: [failureOf(transition, mask(error.message), cluster !== undefined)] };
  }
}

function failureOf(transition: ReleaseTransition, cause: string, isOnCluster: boolean): Finding {
  const [release, cluster] = [`Release ${releaseKey(transition)}`, transition.cluster.name];
  if (isOnCluster)
    return { severity: 'Blocker', code: 'RenderFailed', cluster, message: `${release} does not render: ${cause}` };
  const message = `${release} has no diff, because its chart does not render without a cluster: ${cause}`;
  return { severity: 'Warning', code: 'NotCompared', message };
}

async function describe(
  comparison: ReleaseComparison,
  sides: Sides,
  cluster: ClusterServices | undefined,
): Promise<ReleaseDetail> {
  const { transition, isInstalled, redactions } = sides;
  const hooks = sides.pairs
    .map(({ before, after }) => (transition.wanted ? after : before))
    .filter((each): each is RenderedObject => hookRuns(each, transition, isInstalled));
  // An uninstall removes no hook from the chart.
  const own = transition.wanted ? sides.pairs : sides.pairs.filter(({ before }) => before && !isHook(before));
  const pairs = await withSparedObjects(comparison, transition, own, cluster);
  const tried = cluster
    ? await tryReleaseWrites(comparison, transition, { ...sides, pairs }, cluster)
    : [...sides.definitionPairs, ...pairs].map((pair) => ({ pair }));
  const { diff, objects } = diffObjects(
    tried.map(({ pair }) => withRandomNameMarked(pair, sides.randomNames)),
    redactions,
  );
  const mask = textMaskerOf(redactions);
  const refusals = dryRunFindings(tried, (text) => mask(redactSecretTexts(text, sides.derivedSecrets)));
  const { irreversible, findings } = irreversibleOf(`Release ${releaseKey(transition)}`, objects, hooks);
  const taken = objects.filter(({ action }) => action === 'TakeOver').map(objectTitleOf);
  return {
    summary: taken.length > 0 ? `${sides.summary}, and TAKE OVER ${listNames(taken, taken.length, 2)}` : undefined,
    diff,
    objects,
    irreversible,
    findings: [...refusals.map((each) => onCluster(each, transition)), ...sides.findings, ...findings],
    rendered: { pairs: sides.pairs, definitions: sides.definitions },
  };
}

/** Describes the adoption of a chart that is installed without a release, and the upgrade that follows if it differs. */
async function describeAdoption(
  comparison: ReleaseComparison,
  sides: Sides,
  cluster: ClusterServices,
): Promise<ReleaseDetail | undefined> {
  const { transition, redactions } = sides;
  const renderings = { pairs: sides.pairs, random: sides.randomNames };
  const pairs = await unlessForbidden(pairsOfAdoption(comparison, transition, renderings, cluster));
  if (!pairs || !transition.wanted) return undefined;
  const summary = `Release ${releaseKey(transition)}: TAKE OVER the running objects as Helm revision 1`;
  const rendered = { pairs: sides.pairs, definitions: sides.definitions };
  if (!pairs.some(isChanged)) {
    const objects = pairs.map(({ name }) => ({ ...name, action: 'TakeOver' as const }));
    return { summary: `${summary}, and change none of them`, diff: '', objects, findings: [], rendered };
  }
  const { chart } = transition.wanted;
  const upgrade = {
    ...sides,
    pairs,
    isInstalled: true,
    transition: { ...transition, live: { info: { status: 'deployed' }, chart: { metadata: chart } } },
    redactions: {
      ...redactions,
      isForeign: true,
      lookedUp: [
        ...(redactions.lookedUp ?? []),
        ...pairs.flatMap(({ before }) => (before ? secretTextsIn({ ...before }) : [])),
      ],
    },
  };
  const detail = await describe(comparison, upgrade, cluster);
  const objects = detail.objects?.map((each) =>
    each.action === 'Update' && !each.hook ? { ...each, action: 'TakeOver' as const } : each,
  );
  return { ...detail, objects, summary: `${summary}, then upgrade to ${chartLabelOf(chart)}`, rendered };
}

function onCluster(finding: ComparisonFinding, { cluster, kubeVersion }: ReleaseTransition): ComparisonFinding {
  if (!kubeVersion) return { ...finding, cluster: cluster.name };
  const message = `Before its upgrade to Kubernetes ${kubeVersion}, the cluster may judge otherwise than after it. ${finding.message}`;
  return { ...finding, severity: 'Warning', cluster: cluster.name, message };
}
