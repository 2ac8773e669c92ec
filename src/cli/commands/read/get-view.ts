import type { Change } from '../../../model/resources/change.ts';
import { clusterType, fleetNameOf, memberOf, whyUnowned } from '../../../model/resources/cluster.ts';
import { deliveryType } from '../../../model/resources/delivery.ts';
import { fleetType } from '../../../model/resources/fleet.ts';
import { maintenancePolicyType } from '../../../model/resources/maintenance-policy.ts';
import { notifierType } from '../../../model/resources/notifier.ts';
import { pauseType } from '../../../model/resources/pause.ts';
import { isA, type ResourceType, type Stored } from '../../../model/resources/resource.ts';
import { rolloutType } from '../../../model/resources/rollout.ts';
import { sequenceType } from '../../../model/resources/sequence.ts';
import { sourceType } from '../../../model/resources/source.ts';
import { shortId } from '../../../model/values/commit.ts';
import type { SecretOutline } from '../../../operations/status/get.ts';
import { briefMessageOf } from '../../../operations/status/sources.ts';
import { plain, table } from '../../output.ts';

type Columns = Record<string, string | number | undefined>;

function columnsFor<Spec, Status>(
  type: ResourceType<Spec, Status>,
  columns: (resource: Stored<Spec, Status>) => Columns,
) {
  return (resource: Stored): Columns | undefined => (isA(type, resource) ? columns(resource) : undefined);
}

const layouts = [
  columnsFor(fleetType, ({ spec }) => ({ LEVELS: spec.levels?.map(({ label }) => label).join(' > ') })),
  columnsFor(sequenceType, ({ spec }) => ({ STAGES: spec.stages.map(({ name }) => name).join(' > ') })),
  columnsFor(pauseType, ({ metadata, spec }) => ({ SINCE: metadata.creationTimestamp, REASON: spec.reason })),
  columnsFor(maintenancePolicyType, ({ spec }) => ({
    EXCLUSIONS: spec.exclusions?.length ?? 0,
    'PROJECTED TO': spec.projectTo?.join(','),
  })),
  columnsFor(sourceType, ({ metadata, spec, status }) => ({
    URL: (spec.git ?? spec.oci)?.url,
    STATE: status?.state,
    COMMIT: status?.applied && shortId(status.applied),
    APPLIED: status?.applied?.time,
    DETAIL: status?.state === 'Failing' ? briefMessageOf(metadata.name, status.message) : status?.applied?.subject,
  })),
  columnsFor(notifierType, ({ spec, status }) => ({
    TYPE: spec.slack ? 'slack' : 'webhook',
    STATE: status?.state,
    PENDING: status?.pending,
    'LAST DELIVERED': status?.lastDelivered,
    DETAIL: status?.state === 'Failing' ? status.message : undefined,
  })),
  columnsFor(clusterType, (cluster) => {
    const { paused, observeOnly } = memberOf(cluster, undefined, Date.now());
    const outage = cluster.status?.plannedOutageUntil ? 'Restarting' : 'Unreachable';
    const contact = cluster.status?.unreachable ? outage : cluster.status?.identity ? 'Reachable' : 'Unknown';
    const unowned = whyUnowned(cluster.status);
    return {
      FLEET: fleetNameOf(cluster),
      STATE: [unowned?.reason ?? contact, paused && 'Paused', observeOnly && 'Observe'].filter(Boolean).join(','),
      LABELS: Object.entries(cluster.metadata.labels ?? {})
        .map(([key, value]) => `${key}=${value}`)
        .join(','),
      DETAIL: (unowned ?? cluster.status?.unreachable)?.message,
    };
  }),
  columnsFor(rolloutType, ({ spec, status }) => ({
    CHANGE: spec.change,
    REVISION: spec.revision,
    SCOPE: spec.scope,
    STATE: status?.state ?? 'Pending',
    CONTENT: spec.summary,
  })),
  columnsFor(deliveryType, ({ spec, status }) => ({
    CHANGE: spec.change,
    CLUSTER: spec.cluster,
    STATE: status?.state,
    WANTED: status?.wanted?.revision,
    APPLIED: status?.applied,
    'LAST GOOD': status?.lastGood,
    REASON: status?.reason,
  })),
];

const changeColumns = ({ metadata, spec, status }: Change): Columns => ({
  SEQUENCE: spec.sequence,
  REVISION: status?.revision,
  STATE: metadata.deletionTimestamp
    ? 'Withdrawing'
    : status?.observedGeneration === metadata.generation
      ? status.state
      : 'Pending',
  REASON: status?.observedGeneration === metadata.generation ? status.reason : undefined,
});

function columnsOf(item: Stored | SecretOutline): Columns {
  if ('keys' in item) return { KEYS: item.keys.join(',') };
  return layouts.map((layout) => layout(item)).find(Boolean) ?? changeColumns(item as Change);
}

export function resourcesText(items: readonly (Stored | SecretOutline)[]): string {
  const rows = items.map((item): Columns => ({ NAME: item.metadata.name, ...columnsOf(item) }));
  const cells = rows.map((row) => Object.values(row).map((value) => plain(String(value ?? '')) || '-'));
  return table([Object.keys(rows[0] ?? {}), ...cells]);
}
