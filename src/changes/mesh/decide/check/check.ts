// Checks whether a cluster, and its fleet, can move to another control plane. `mesh check` and a migration both use
// this check.
import type { Mesh } from '../../spec/objects.ts';
import {
  type CheckedKind,
  checkedKindOf,
  isSameKind,
  istioKinds,
  meshConfigMaps,
  partKinds,
} from '../../spec/rules/kinds.ts';
import type { MeshRule } from '../../spec/rules/rule.ts';
import { type MeshCheckOptions, rulesInForce } from '../../spec/rules/schema.ts';
import { builtInCheckers } from './built-ins/index.ts';
import { clusterCounters, fleetCounters, type Measurement, type MeshScale, measureScale } from './built-ins/scale.ts';
import { CheckContext } from './context.ts';
import { applyFieldRule } from './field-rules.ts';
import { type MeshFinding, meshFindingOf, type Violation } from './findings.ts';
import { ruleInputsOf } from './rule-inputs.ts';

export type { MeshCheckOptions, MeshFinding, MeshScale as Scale };

const isKeyOf = <Table extends object>(table: Table, key: PropertyKey | undefined): key is keyof Table =>
  key !== undefined && key in table;

/** Returns the kinds that `Mesh.configuration` must hold, as far as the cluster serves them. */
export function kindsToRead(checkOptions: MeshCheckOptions): CheckedKind[] {
  const rules = rulesInForce(checkOptions);
  const readsSettings = rules.some(
    ({ kind, builtIn }) => kind === 'MeshConfig' || kind === 'ProxySettings' || builtIn === 'UnreadableSettings',
  );
  const wanted = [
    ...istioKinds,
    ...rules.flatMap((rule) => checkedKindOf(rule) ?? []),
    ...(readsSettings ? [meshConfigMaps] : []),
  ];
  return wanted.filter(
    (kind, index) => ![...partKinds, ...wanted.slice(0, index)].some((other) => isSameKind(kind, other)),
  );
}

const overLimit = ({ limit = 0 }: MeshRule, counts: readonly Measurement[]): Violation[] =>
  counts
    .filter(({ amount }) => amount > limit)
    .map((count) => ({ ...count, problem: `${count.description}, and the limit is ${limit}.` }));

function violationsOf(rule: MeshRule, context: CheckContext): Iterable<Violation> {
  const { builtIn } = rule;
  if (!builtIn) return applyFieldRule(rule, ruleInputsOf(context, rule));
  if (isKeyOf(builtInCheckers, builtIn)) return builtInCheckers[builtIn](context);
  return isKeyOf(clusterCounters, builtIn) ? overLimit(rule, clusterCounters[builtIn](context)) : [];
}

const ranks = { Blocker: 0, Warning: 1, Info: 2 };

export const mostSevereFirst = <Item extends Pick<MeshFinding, 'severity'>>(findings: readonly Item[]): Item[] =>
  findings.toSorted((a, b) => ranks[a.severity] - ranks[b.severity]);

/**
 * Returns the findings of one cluster. Only what has yet to move is judged, so the check can be repeated at any point
 * of a migration.
 */
export function checkMesh(mesh: Mesh, checkOptions: MeshCheckOptions): MeshFinding[] {
  const context = new CheckContext(mesh, checkOptions);
  const findingsOf = (rule: MeshRule) =>
    [...violationsOf(rule, context)]
      .map((each) => meshFindingOf(rule, each))
      .sort((a, b) => a.object.localeCompare(b.object));
  return mostSevereFirst(rulesInForce(checkOptions).flatMap(findingsOf));
}

export const scaleOf = (mesh: Mesh): MeshScale => measureScale(new CheckContext(mesh, { compatibility: 'istio' }));

/** Checks the limits that hold for all of a fleet's clusters together. */
export function checkFleetLimits(scales: readonly MeshScale[], checkOptions: MeshCheckOptions): MeshFinding[] {
  return rulesInForce(checkOptions).flatMap((rule) =>
    isKeyOf(fleetCounters, rule.builtIn)
      ? overLimit(rule, [fleetCounters[rule.builtIn](scales)]).map((each) => meshFindingOf(rule, each))
      : [],
  );
}
