import { Cron } from 'croner';
import { day, hour } from '../../calendar/spans.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { type ClusterSpec, clusterType } from '../../model/resources/cluster.ts';
import { type MaintenancePolicySpec, maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { newResource, type Resource } from '../../model/resources/resource.ts';
import { pauseAnnotation } from '../../model/resources/switches.ts';
import { formatDuration } from '../../model/values/duration.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import { weekdays } from '../../model/values/recurrence.ts';
import type { FieldLocation } from '../report.ts';
import { convertMetadata, joinName, namespaceLabel } from './naming.ts';
import type { Surroundings } from './resolver.ts';
import { clusterDocument } from './schema.ts';

export function convertCluster(location: FieldLocation, { referable }: Surroundings): Resource[] {
  const valid = location.read(clusterDocument, location.document.value);
  if (!valid) return [];
  const { metadata: given, spec: { kubeconfigName, kubeconfigKeyName, paused, activeWindow, data } = {} } = valid;
  const metadata = convertMetadata(joinName(given.name), given, location);
  const { namespace } = given;
  const { annotations } = metadata;
  if (namespace) metadata.labels = { ...metadata.labels, [namespaceLabel]: namespace };
  if (paused && activeWindow)
    location.at('spec', 'paused').note('PausedByWindow', 'Left out, since Sveltos sets it when the window closes.');
  else if (paused) metadata.annotations = { ...metadata.annotations, [pauseAnnotation]: 'true' };

  const secret = { kind: 'Secret' as const, name: kubeconfigName || `${given.name}-sveltos-kubeconfig`, namespace };
  const at = location.at('spec', 'kubeconfigName');
  let connection: ClusterSpec['connection'] = { context: given.name };
  if (referable.has(secret)) {
    const key = kubeconfigKeyName || referable.find(secret, at)?.texts[0]?.key || 'kubeconfig';
    connection = { secretRef: { name: secret.name, key } };
  } else {
    at.warn(
      'ReachedByContext',
      `Secret ${secret.name} is not in these files, so the cluster is reached through the context ${given.name}.`,
    );
  }

  // Templates read these as .Cluster.spec.data and .Cluster.metadata.annotations.
  const vars = unlessEmpty({ ...(data && { data }), ...(annotations && { annotations }) });
  const windows = activeWindow && policyOf(activeWindow, location.at('spec', 'activeWindow'));
  const policy = windows && newResource(maintenancePolicyType, { name: joinName(given.name, 'window') }, windows);
  const converted = newResource(clusterType, metadata, { connection, maintenancePolicy: policy?.metadata.name, vars });
  return policy ? [policy, converted] : [converted];
}

const week = 7 * day;
/** Only cron lines that repeat every week are accepted, so any Monday will do. */
const monday = Date.UTC(2024, 0, 1);
const maxFirings = 140;

/** Returns the times at which a cron line fires, in milliseconds from the start of a week. */
function firingsOf(line: string, location: FieldLocation): number[] | undefined {
  if (!/^(@(daily|midnight|weekly)|\S+\s+\S+\s+[*?]\s+\*\s+[^\s#L]+)$/.test(line.trim()))
    return location.refuse(
      'is not supported unless it has five fields and repeats every week; write a MaintenancePolicy',
    );
  try {
    const times = new Cron(line.trim().replace('?', '*'), { utcOffset: 0 }).nextRuns(
      maxFirings + 1,
      new Date(monday - 1000),
    );
    const firings = times.map((time) => time.getTime() - monday).filter((time) => time < week);
    return firings.length > maxFirings ? location.refuse(`fires more than ${maxFirings} times a week`) : firings;
  } catch (error) {
    return location.refuse(`is not a cron line: ${messageOf(error)}`);
  }
}

/** Converts an active window. Sveltos reads both cron lines in UTC, and each opening lasts until the next close. */
function policyOf(
  { from, to }: { from: string; to: string },
  location: FieldLocation,
): MaintenancePolicySpec | undefined {
  const [opens, closes] = [firingsOf(from, location.at('from')), firingsOf(to, location.at('to'))];
  if (!opens || !closes) return undefined;
  const series = new Map<string, { start: string; ms: number; days: string[] }>();
  for (const open of opens) {
    const ms = (closes.find((close) => close > open) ?? (closes[0] ?? 0) + week) - open;
    const start = new Date(open).toISOString().slice(11, 16);
    const earlier = series.get(`${start} ${ms}`)?.days ?? [];
    series.set(`${start} ${ms}`, { start, ms, days: [...earlier, weekdays[Math.floor(open / day)] ?? ''] });
  }
  const all = [...series.values()];
  return {
    windows: all.map(({ start, ms, days }) => ({
      start,
      duration: formatDuration(ms),
      recurrence: days.length === 7 ? 'FREQ=DAILY' : `FREQ=WEEKLY;BYDAY=${days.join()}`,
    })),
    allowShortWindows: all.some(({ ms }) => ms < 4 * hour) || undefined,
  };
}
