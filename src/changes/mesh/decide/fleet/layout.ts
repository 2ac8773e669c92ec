import type { LayoutContext, Phase, Scope, Stage } from '../../../../engine/kind/scope.ts';
import { wholeFleet } from '../../../../engine/kind/whole-fleet.ts';
import { because } from '../../../../model/reporting/reason.ts';
import { defaultFleet, type Fleet, fleetLabel } from '../../../../model/resources/fleet.ts';
import { parseDuration, splitBusinessDuration } from '../../../../model/values/duration.ts';
import { isManual, manualLabel, orderOf, orders } from '../../spec/order.ts';
import { type MeshMigrationSpec, meshDefaults } from '../../spec/schema.ts';

type Member = Pick<Fleet, 'spec'> & { readonly metadata: Pick<Fleet['metadata'], 'name' | 'labels'> };

/** Returns one scope for each fleet. */
export function layOut(spec: MeshMigrationSpec, context: LayoutContext): Scope[] {
  const declared: readonly Member[] = context.fleets;
  const fleets = declared.some(({ metadata }) => metadata.name === defaultFleet)
    ? declared
    : [...declared, { metadata: { name: defaultFleet }, spec: {} }];
  const entries = fleets
    .map((fleet) => ({
      ...fleet.metadata,
      rank: orders.indexOf(orderOf(fleet.metadata.labels)),
      start: startOf(fleet, spec),
    }))
    .sort((a, b) => a.rank - b.rank || a.name.localeCompare(b.name));
  const whole = wholeFleet(spec, context);
  const common = { ...whole, stages: stagesOf(spec, whole.stages), phases: phasesOf(spec) };
  const scheduledBefore = orders.map((_, rank) =>
    entries.flatMap((other) => (other.start.schedule && other.rank < rank ? other.name : [])),
  );
  return entries.map(({ name, rank, start }): Scope => {
    const onFailure = spec.onFailure ?? (start.schedule ? 'RollBackAll' : 'Stall');
    return {
      ...common,
      name,
      includes: ({ labels }) => labels[fleetLabel] === name,
      ...start,
      precheck: true,
      optional: true,
      handsOver: true,
      rollback: { undoes: 'WholeScope' },
      follows: (start.schedule && scheduledBefore[rank]) ?? whole.follows,
      onFailure,
      maxLapseMs: onFailure === 'Stall' ? Infinity : whole.maxLapseMs,
    };
  });
}

function phasesOf({ finalizeAfter = meshDefaults.finalizeAfter, waves }: MeshMigrationSpec): Phase[] {
  const { sizes = meshDefaults.waveSizes, soak = meshDefaults.waveSoak } = waves ?? {};
  return [
    { name: 'prepare', withoutSoak: true },
    { name: 'migrate', soaksMs: sizes.length * parseDuration(soak) },
    { name: 'finalize', withoutSoak: true, delay: splitBusinessDuration(finalizeAfter), irreversible: true },
  ];
}

/** A fleet need not have a cluster in every stage. A fleet's own order label says nothing of the order within it. */
function stagesOf({ sequence }: MeshMigrationSpec, stages: readonly Stage[]): Stage[] {
  return stages.flatMap((stage): Stage[] =>
    sequence
      ? [{ ...stage, allowEmpty: true }]
      : orders.map((name) => ({
          ...stage,
          name,
          allowEmpty: true,
          includes: ({ ownLabels }) => orderOf(ownLabels) === name,
        })),
  );
}

/** Returns the policy that says when a fleet starts: not at all, at once, or after a notice period. */
function startOf(
  { metadata: { name, labels }, spec: own }: Member,
  spec: MeshMigrationSpec,
): Pick<Scope, 'withheld' | 'schedule'> {
  const strategy = spec.fleets?.find((each) => each.name === name)?.strategy;
  if (isManual(labels))
    return {
      withheld: {
        deferred: true,
        why: because('Deferred', `Fleet ${name} is excluded from the migration by its label ${manualLabel}.`),
      },
    };
  if (strategy === 'Deferred')
    return {
      withheld: {
        deferred: true,
        why: because(
          'Deferred',
          `Fleet ${name} is Deferred. To start its migration, set its strategy to Automatic in spec.fleets.`,
        ),
      },
    };
  if (strategy === 'Automatic') return {};
  if (!spec.scheduled)
    return {
      withheld: {
        why: because(
          'NotListed',
          `Fleet ${name} is not listed in spec.fleets. To start its migration, list it with strategy: Automatic, or set scheduled: true.`,
        ),
      },
    };
  const { fleet = meshDefaults.fleetNotice, cluster = meshDefaults.clusterNotice, from } = spec.notice ?? {};
  const noticeMs = parseDuration(fleet);
  return {
    schedule: {
      policy: own?.maintenancePolicy,
      earliestStart: (given, calendar) => (from === 'Now' ? given + noticeMs : calendar.intoNextMonth(given, noticeMs)),
      announceMs: parseDuration(cluster),
    },
  };
}
